# For the samples of `./dev demo`.
agents: [10.20.0.0/24]
allow:
  - {host: llm.corp.example, to: 10.0.5.20}
  - {host: mcp.corp.example, to: 10.0.5.21}
