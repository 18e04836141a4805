"""HTTP/1.1 over trio, for the gateway, the previews and the ways out of a sandbox."""
