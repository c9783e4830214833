# Vector reads lists, not streams: set `redis: {list: "egret:list"}` in egret's configuration.
sources:
  egret:
    type: redis
    url: ${REDIS_URL:-redis://127.0.0.1:6379}
    data_type: list
    key: egret:list
    list:
      method: lpop
    decoding:
      codec: json

sinks:
  siem: # replace with your own
    type: console
    inputs: [egret]
    encoding:
      codec: json
