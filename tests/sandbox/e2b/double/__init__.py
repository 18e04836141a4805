"""A stand-in for E2B on loopback, written from its SDK's source, for use with the real SDK.

    api.py      the control plane, template builds, and the proxy in front of every sandbox
    machine.py  a sandbox: a bubblewrap with a root folder and a network of its own
    envd.py     the daemon in each, which really runs the commands

It is no virtual machine. Inside there is one user, this machine's /usr, and never an internet.
"""
