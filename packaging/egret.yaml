# egret's configuration. Check it with: egret -c /etc/egret/egret.yaml --check-config
# `systemctl reload egret` applies everything down to `sigma`; the rest needs a restart.

# The hosts to watch. Without any, every client is one. "auto" adds each host that calls a model
# API, from that call on; keep `state` with it, so that a restart forgets none.
#agents: [auto]
#agents: [10.20.0.0/24, "fd00:20::/64"]
#agents: [{process: "*/python*", command_line: "*smolagents*"}]  # needs `processes`

# Addresses that are one agent, on a mirror. This host's own addresses are joined without it.
#same_agent: [[10.20.0.5, "fd00:20::5"]]

# Added to what egret knows by itself.
#internal: [198.18.0.0/15]
#metadata_endpoints: ["127.0.0.9:8169"]
#model_apis: ["llm.corp.example"]

# Your mail domains and sites, which are no outside recipients of a tool call.
#own_domains: [corp.example]

# The agents' own keys, as `printf %s "$KEY" | sha256sum` prints them. Without this they are learnt.
#model_accounts:
#  - {host: api.openai.com, sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08}

# Reaching these is no finding; what is asked of them is judged.
#proxies: ["10.0.0.8:3128"]

# Expected access. `egret -r normal.pcap --baseline yaml` writes these for you.
#allow:
#  - {to: 10.0.5.10, port: 8080}
#  - {from: 10.20.0.15, to: 169.254.169.254, user_agent: "Boto3/*", rules: [imds-access, imds-credentials],
#     path: [/latest/api/token, "/latest/meta-data/iam/security-credentials/*"]}

#rules:
#  hex-exfil: {level: high, min_digits: 64}
#  internal-scan: {enabled: false}

#sigma: [/etc/egret/sigma]

# The mirror port; "any" on the agent's own host.
interfaces: [any]
#threads: 2
#processes: true
#workloads: /sys/fs/cgroup  # each container or pod is an agent; needs the drop-in
#keylog: [/run/egret-keys]
#tls_probes: /sys/fs/cgroup/system.slice/agent.service
user: egret
output: /var/log/egret/findings.json

# Each incident's packets, which hold what was stolen. It needs `state`.
#evidence: {enabled: true, days: 30, folder_bytes: 1GiB}

#redis:
#  url: redis://egret@127.0.0.1:6379
#  password_file: /etc/egret/redis-password
#  spool: /var/lib/egret/spool
#  list: egret:list  # for Logstash and Vector

#syslog:
#  url: tls://siem.example
#  spool: /var/lib/egret/syslog-spool

#state:
#  folder: /var/lib/egret/state

status:
  listen: 127.0.0.1:9464
#  token_file: /etc/egret/status-token  # needed off loopback
