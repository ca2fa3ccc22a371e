"""Starts the `netconv` command."""

import signal


def main() -> None:
    # Until the command has its own handler, Ctrl-C ends it at once, without a traceback from some import.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from netconv.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
