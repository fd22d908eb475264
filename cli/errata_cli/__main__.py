from errata_cli.main import app

app(prog_name="errata")
