"""The first program inside: it opens the ports of the gateway's services, then becomes the command.

A socket stays in the network in which it was made. So this listens on the sandbox's loopback and
hands the listeners to the gateway, which serves them from outside with nothing in between.

It runs before every command, as a script, so it imports little and nothing of Claudex.
"""

import marshal
import os
import signal
import socket
import sys


def main(channel: socket.socket, host: str, ports: list[int]) -> None:
    listeners = [socket.create_server((host, port)) for port in ports]
    socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    for listener in listeners:
        listener.close()
    argv, cwd, environment, inlet = marshal.loads(channel.makefile("rb", 0).readall())
    if inlet is not None:
        os.set_inheritable(inlet, False)
        if os.fork() == 0:
            for inherited in (0, 1, 2, channel.detach()):
                os.close(inherited)
            forward_connections(socket.socket(fileno=inlet), int(environment["PORT"]))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    channel.set_inheritable(False)  # Its closing tells the gateway that the command has started.
    try:
        os.chdir(cwd)
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        channel.sendall(b"%d" % (error.errno or 0))


def forward_connections(inlet: socket.socket, port: int) -> None:
    """Join each connection that the gateway sends in to the server."""
    from contextlib import suppress
    from threading import Thread

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(256 * 1024):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def join(client: socket.socket) -> None:
        with suppress(OSError), client, socket.socket() as server:
            if server.connect_ex(("127.0.0.1", port)):
                client.shutdown(socket.SHUT_WR)
                while client.recv(4096):  # Closing on unread input would be a reset, not an end.
                    pass
                return
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            inward = Thread(target=copy, args=(client, server))
            inward.start()
            copy(server, client)
            inward.join()

    while descriptors := socket.recv_fds(inlet, 1, 1)[1]:
        Thread(target=join, args=(socket.socket(fileno=descriptors[0]),)).start()
    os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2], [int(port) for port in sys.argv[3:]])
