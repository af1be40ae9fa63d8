"""The command line. A command imports numerical code only when it runs, to keep --help quick."""
