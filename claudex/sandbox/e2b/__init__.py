"""The `e2b` kind: a virtual machine at E2B with no network, and one link to an agent inside.

    kind ─► multiplexer ─► link ─► service (the SDK) ═══ E2B ═══► agent ─► processes and ports

Pipes, the preview and the ways out to the model and the registry are all channels of that link.
"""
