#include "base/yaml.h"
#include "unit.h"

TEST(yaml_aliases_work_but_not_in_circles) {
    struct yaml yaml;
    assert_true(yaml_tree_parse(SLICE("a: &x [1]\nb: *x"), &yaml));
    assert_string_equal(node_item(node_get(yaml.documents[0], "b"), 0)->text, "1");
    yaml_tree_free(&yaml);
    assert_false(yaml_tree_parse(SLICE("\na: &x [*x]"), &yaml));
    assert_int_equal(yaml.error_line, 2);
    yaml_tree_free(&yaml);
}
