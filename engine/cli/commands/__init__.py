"""The commands, thin over the library."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from trisect.engine.cli.commands import analysis, audit, custody, query, record
from trisect.engine.cli.commands.shared import masked


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = masked(message)
            raise


app = typer.Typer(
    cls=_Commands,
    name="trisect",
    help="Exact, explainable accept / defer / reject decisions from an append-only log.\n\n"
    "Start with: trisect replay suspects",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


for group in (record, query, audit, analysis, custody):
    app.add_typer(group.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"trisect {version('trisect')}")
        raise typer.Exit


@app.callback()
def _before_any(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass
