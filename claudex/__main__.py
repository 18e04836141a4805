"""The entry point, also of `python -m claudex`."""

import gc


def main() -> None:
    # What imports create lives as long as the process, so searching it for garbage is lost time.
    gc.disable()
    from claudex import app, cli  # noqa: F401 - Every command needs it.

    gc.freeze()
    gc.enable()
    cli.main(prog_name="claudex")


if __name__ == "__main__":
    main()
