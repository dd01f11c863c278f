from stencil_cli.main import cli

cli(prog_name="stencil")
