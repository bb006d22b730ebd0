import json

from click.testing import CliRunner

from cloison.cli import cloison


class Cli:
    """The command line, run in this process. Any exception but a refusal fails the test."""

    def __init__(self, home):
        self.home = home

    def run(self, *arguments, stdin=None):
        arguments = ["--home", str(self.home), *map(str, arguments)]
        return CliRunner().invoke(cloison, arguments, input=stdin, catch_exceptions=False)

    def __call__(self, *arguments, stdin=None):
        result = self.run(*arguments, stdin=stdin)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *arguments, stdin=None):
        return json.loads(self(*arguments, "--json", stdin=stdin))

    def refused(self, *arguments, stdin=None):
        result = self.run(*arguments, stdin=stdin)
        assert result.exit_code != 0, result.output
        return result.stderr
