# Filebeat cannot read findings from Redis, so it follows egret's output file, as root or in the group egret.
# Install index-template.json first.
filebeat.inputs:
  - type: filestream
    id: egret-findings
    paths:
      - /var/log/egret/findings.json
      - /var/log/egret/findings.json.1 # what was still unread at a rotation
    include_lines: ['"dataset":"egret\.alert"'] # the records of --log are not masked
    # A file is not read until it is this long, and a lone finding can be shorter than the default.
    prospector.scanner.fingerprint: {enabled: true, length: 256}
    file_identity.fingerprint: ~

processors:
  - decode_json_fields:
      fields: [message]
      target: ""
      overwrite_keys: true # @timestamp becomes the finding's
      add_error_key: true
  - fingerprint: # a finding that comes twice is stored once
      fields: [event.id]
      target_field: "@metadata._id"

# Else Filebeat ignores `index`, and writes to a data stream of its own.
setup.ilm.enabled: false
setup.template.enabled: false

output.elasticsearch:
  hosts: ["${ELASTICSEARCH_URL}"] # https://host:9200
  api_key: "${ELASTICSEARCH_API_KEY}" # id:key, not in base64
  ssl.certificate_authorities: ["${ELASTICSEARCH_CA_FILE:/etc/ssl/certs/ca-certificates.crt}"]
  index: egret-alerts
