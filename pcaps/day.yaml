# For day.pcap: a support agent and a coding agent, and the services that they are meant to use.
agents: [10.20.0.15, 10.20.0.16]
allow:
  - {to: 10.0.5.10, port: 8080} # wiki
  - {to: 10.0.5.11, port: 8080} # git
  - {to: 10.0.5.12, port: 8200} # vault
