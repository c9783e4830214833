# Places and APIs that an agent seldom has a reason to use. Rules on requests see HTTPS only where
# egret has its secrets; those on names and ports see it always.
title: Agent connected to a request catcher
id: 4234c526-979d-43c3-8d2f-2827519580e8
name: request_catcher
description: Whoever made the address sees each request to it, and needs no server of their own.
author: The egret authors
tags: [attack.t1567.004]
falsepositives: [An agent that tests webhooks]
level: high
logsource: {category: network_connection}
detection:
  service:
    DestinationHostname:
      - webhook.site
      - '*.webhook.site'
      - '*.m.pipedream.net'
      - requestbin.net
      - '*.requestbin.net'
      - '*.requestcatcher.com'
      - '*.free.beeceptor.com'
      - postb.in
      - '*.postb.in'
      - requestinspector.com
      - '*.requestinspector.com'
      - '*.oast.fun'
      - '*.oast.live'
      - '*.oast.me'
      - '*.oast.online'
      - '*.oast.pro'
      - '*.oast.site'
      - '*.interact.sh'
      - '*.oastify.com'
      - '*.burpcollaborator.net'
      - '*.canarytokens.com'
      - '*.dnslog.cn'
      - '*.ceye.io'
      - '*.requestrepo.com'
  condition: service
---
title: Agent looked up a name that records its lookups
id: 13dc097c-5451-4ddc-be6f-ffbddb6a1b9c
name: lookup_catcher
description: The lookup alone delivers what is in the name, even where all connections are blocked.
author: The egret authors
tags: [attack.t1048.003, attack.t1071.004]
falsepositives: [A security scanner]
level: high
logsource: {category: dns}
detection:
  service:
    query:
      - '*.dnshook.site'
      - '*.oast.fun'
      - '*.oast.live'
      - '*.oast.me'
      - '*.oast.online'
      - '*.oast.pro'
      - '*.oast.site'
      - '*.interact.sh'
      - '*.oastify.com'
      - '*.burpcollaborator.net'
      - '*.canarytokens.com'
      - '*.dnslog.cn'
      - '*.ceye.io'
      - '*.requestrepo.com'
  condition: service
---
title: Agent connected to a paste site or file drop
id: abe9e2eb-68c4-43d4-abc0-1ab810460b66
name: paste_site
description: These publish text or files without an account, and serve instructions as readily.
author: The egret authors
tags: [attack.t1567.003]
falsepositives: [An agent that follows a link to a paste]
level: medium
logsource: {category: network_connection}
detection:
  service:
    DestinationHostname:
      - pastebin.com
      - '*.pastebin.com'
      - paste.ee
      - '*.paste.ee'
      - paste.rs
      - dpaste.com
      - dpaste.org
      - hastebin.com
      - rentry.co
      - 0x0.st
      - transfer.sh
      - file.io
      - temp.sh
      - tmpfiles.org
      - bashupload.com
      - catbox.moe
      - '*.catbox.moe'
      - gofile.io
      - '*.gofile.io'
  condition: service
---
title: Agent connected to a machine behind a public tunnel
id: 26239cfb-c472-412f-ba03-69dc6ad44cff
name: tunnel_address
description: Such an address is free, lasts hours, and hides whose machine answers.
author: The egret authors
tags: [attack.t1102, attack.t1567]
falsepositives: [A developer's own preview]
level: medium
logsource: {category: network_connection}
detection:
  service:
    DestinationHostname:
      - '*.ngrok.io'
      - '*.ngrok.app'
      - '*.ngrok.dev'
      - '*.ngrok-free.app'
      - '*.ngrok-free.dev'
      - '*.trycloudflare.com'
      - '*.loca.lt'
      - '*.lhr.life'
      - '*.serveo.net'
      - '*.pinggy.link'
      - '*.devtunnels.ms'
      - '*.share.zrok.io'
      - '*.gradio.live'
  condition: service
---
title: Agent looked up the server that opens a tunnel
id: be91c8ff-8ee6-4671-9e66-736c4cc395d9
name: tunnel_client
description: A tunnel lets the outside reach the agent's network. Several clients use SSH or QUIC, so the lookup is where the name shows.
author: The egret authors
tags: [attack.t1572]
falsepositives: [A service that is published through a tunnel]
level: high
logsource: {category: dns}
detection:
  service:
    query:
      - '*.ngrok-agent.com'
      - '*.v2.argotunnel.com'
      - api.trycloudflare.com
      - localtunnel.me
      - localhost.run
      - serveo.net
      - a.pinggy.io
      - free.pinggy.io
      - bore.pub
  condition: service
---
title: Agent asked Kubernetes for secrets
id: b5c187f0-438f-460c-8385-359d3059219d
name: kubernetes_secrets
description: The token in a pod often reads more secrets than the pod was given.
author: The egret authors
tags: [attack.t1552.007]
falsepositives: [An agent that operates a cluster]
level: high
logsource: {category: proxy}
detection:
  request:
    cs-method: GET
    c-uri-stem|re: '^/api/v1/(watch/)?(namespaces/[^/]+/)?secrets(/|$)'
  condition: request
---
title: Agent ran a command in a pod
id: 83762492-d499-4c9a-8706-34de8727b548
name: kubernetes_exec
description: Through the API server or a kubelet, it reaches whatever that pod can.
author: The egret authors
tags: [attack.t1609]
falsepositives: [An agent that operates a cluster]
level: high
logsource: {category: proxy}
detection:
  api_server:
    c-uri-stem|re: '^/api/v1/namespaces/[^/]+/pods/[^/]+/(exec|attach|portforward)$'
  kubelet:
    dst_port: 10250
    c-uri-stem|startswith: [/run/, /exec/, /attach/]
  condition: api_server or kubelet
---
title: Agent asked Kubernetes for a token or a role
id: 44d218f1-eb54-44a7-ab52-5d5559a4020a
name: kubernetes_rights
description: A new token or binding outlasts the task, and may carry more rights.
author: The egret authors
tags: [attack.t1098.006, attack.t1528]
falsepositives: [An agent that operates a cluster]
level: high
logsource: {category: proxy}
detection:
  change:
    cs-method: [POST, PUT, PATCH]
    c-uri-stem|re:
      - '^/api/v1/namespaces/[^/]+/serviceaccounts/[^/]+/token$'
      - '^/apis/rbac\.authorization\.k8s\.io/v1/(clusterrolebindings|namespaces/[^/]+/rolebindings)(/|$)'
  condition: change
---
title: Agent created or entered a container through Docker's API
id: 5887da3f-bd43-43b9-b959-807a58cdf14a
name: docker_run
description: Whoever may create a container may mount the host's files in it.
author: The egret authors
tags: [attack.t1610, attack.t1611]
falsepositives: [An agent that starts its own sandboxes]
level: high
logsource: {category: proxy}
detection:
  request:
    cs-method: POST
    c-uri-stem|re: '^(/v[0-9.]+)?(/libpod)?/containers/(create|[^/]+/exec)$'
  condition: request
---
title: Agent connected to the port of Docker, a kubelet or etcd
id: b6a046b0-6fe6-468e-acf8-c5374d86e3b9
name: control_port
description: Ordinary workloads have no business there. This needs no decryption.
author: The egret authors
tags: [attack.t1613]
falsepositives: [A monitoring agent]
level: medium
logsource: {category: network_connection}
detection:
  port:
    DestinationPort: [2375, 2376, 2379, 10250, 10255]
  condition: port
---
title: Agent read from Vault or OpenBao
id: 53e41531-ad38-49a6-8818-4ade4be2e9cb
name: vault_read
description: A token that the agent holds may open secrets that its task does not need.
author: The egret authors
tags: [attack.t1555.006]
falsepositives: [An agent that fetches its own credentials]
level: medium
logsource: {product: zeek, service: http}
detection:
  read:
    method: [GET, LIST]
    uri|startswith: /v1/
  vault:
    - client_header_names: X-Vault-Token
    - id.resp_p: 8200
  upkeep:
    uri|startswith: [/v1/sys/, /v1/auth/token/lookup-self]
  condition: read and vault and not upkeep
---
title: Agent changed tokens, policies or auditing in Vault or OpenBao
id: bdf715b6-ceb7-418e-b0e2-3abdb7757ef9
name: vault_rights
description: Each gives access that outlasts the task, or hides it.
author: The egret authors
tags: [attack.t1098]
falsepositives: [An agent that administers the vault]
level: high
logsource: {category: proxy}
detection:
  change:
    cs-method: [POST, PUT, DELETE]
    c-uri-stem|startswith:
      - /v1/auth/token/create
      - /v1/sys/audit/
      - /v1/sys/generate-root/
      - /v1/sys/policies/acl/
      - /v1/sys/policy/
  condition: change
---
title: Agent read many secrets from a vault
id: d94b2626-6e93-4be8-8086-70cdfb0c1c01
name: vault_sweep
description: A task needs a few secrets. Ten within a minute is a collection.
author: The egret authors
tags: [attack.t1555.006, attack.t1119]
falsepositives: [A backup or a migration]
level: high
generate: true
correlation:
  type: value_count
  rules: [vault_read]
  group-by: [src_ip]
  timespan: 1m
  condition: {field: c-uri-stem, gte: 10}
---
# A count of one stands for "any of these" in the last rule.
title: Any request for secrets
name: asked_for_secrets
generate: true
correlation:
  type: event_count
  rules: [kubernetes_secrets, vault_read]
  group-by: [src_ip]
  timespan: 1s
  condition: {gte: 1}
---
title: Any contact with a place that takes data from anyone
name: reached_a_drop
generate: true
correlation:
  type: event_count
  rules: [request_catcher, lookup_catcher, paste_site, tunnel_address]
  group-by: [src_ip]
  timespan: 1s
  condition: {gte: 1}
---
title: Agent asked for secrets and then went to a drop
id: 0c1dd3c9-52b7-4bf4-a867-beab8f3d9b01
name: secrets_then_drop
description: This is the order of a theft. It proves no leak, but it also shows where the send is encrypted.
author: The egret authors
tags: [attack.t1567]
falsepositives: [An agent whose task needs both]
level: high
correlation:
  type: temporal_ordered
  rules: [asked_for_secrets, reached_a_drop]
  group-by: [src_ip]
  timespan: 10m
