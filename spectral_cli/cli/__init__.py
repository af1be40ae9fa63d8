"""The command line. A command imports the numerical code only once it runs, to keep --help quick."""
