# Runs a query as a statement that the server prepares, once for each further argument.
use strict;
use warnings;
use DBI;

my ($port, $query, @parameters) = @ARGV;
my $source = "DBI:MariaDB:database=shop;host=127.0.0.1;port=$port;mariadb_server_prepare=1";
my $connection = DBI->connect($source, "app", "", {RaiseError => 1});
my $statement = $connection->prepare($query);
for my $parameter (@parameters) {
    $statement->execute($parameter);
    $statement->fetchall_arrayref();
}
$connection->disconnect();
