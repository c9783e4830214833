# Vector reads lists, not streams: set `redis: {list: "egret:list"}` in egret's configuration.
# Install index-template.json first. The sink suits Elasticsearch and OpenSearch.
# Put the user and the password in files of those names, in the folder below.
secret:
  siem:
    type: directory
    path: /etc/vector/egret-secrets
    remove_trailing_whitespace: true

sources:
  egret:
    type: redis
    url: "redis://127.0.0.1:6379" # rediss://user:password@host for TLS and a login
    data_type: list
    key: egret:list
    list:
      method: lpop
    decoding:
      codec: json

transforms:
  findings:
    type: remap
    inputs: [egret]
    source: |
      # Vector's own time is that of reading; the finding's is @timestamp.
      del(.timestamp)
      del(.source_type)
      # The sink takes the id out of the document, so it gets a copy.
      .document_id = .event.id

sinks:
  siem:
    type: elasticsearch
    inputs: [findings]
    endpoints: ["https://siem.example:9200"]
    api_version: v8 # OpenSearch's own version number would be taken for an old Elasticsearch
    mode: bulk
    bulk:
      action: index
      index: egret-alerts
    id_key: document_id # a finding that comes twice is stored once
    request_retry_partial: true
    auth:
      strategy: basic
      user: "SECRET[siem.user]"
      password: "SECRET[siem.password]"
    tls:
      ca_file: /etc/ssl/certs/ca-certificates.crt
    buffer: # what Vector has read is gone from Redis
      type: disk
      max_size: 536870912
      when_full: block
