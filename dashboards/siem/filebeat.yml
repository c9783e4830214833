# Filebeat cannot read findings from Redis, so it follows egret's output file.
filebeat.inputs:
  - type: filestream
    id: egret-findings
    paths: [/var/log/egret/findings.json]
    parsers:
      - ndjson:
          target: ""
          overwrite_keys: true
          add_error_key: true

processors:
  - copy_fields: # a finding that comes twice is stored once
      fields: [{from: event.id, to: "@metadata._id"}]
      ignore_missing: true

output.elasticsearch:
  hosts: ["${ELASTICSEARCH_URL}"]
  api_key: ${ELASTICSEARCH_API_KEY}
