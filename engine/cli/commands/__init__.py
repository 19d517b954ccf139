"""The declarations of the commands, which are thin over the library. A command's docstring is its help."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from trisect.engine.cli.commands import (
    analysis_commands,
    audit_commands,
    custody_commands,
    desk_commands,
    query_commands,
    record_commands,
)
from trisect.engine.cli.commands.shared import mask_passwords
from trisect.engine.cli.starting import load_sqlite_utils_alone


class _PasswordMaskingGroup(TyperGroup):
    """A usage error repeats the argument that was wrong, which may be a URL with a password in it."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # Its class is click's in some releases of typer, and typer's own in others.
            message = getattr(error, "message", None)
            if isinstance(message, str):
                vars(error)["message"] = mask_passwords(message)
            raise


app = typer.Typer(
    cls=_PasswordMaskingGroup,
    name="trisect",
    help="Exact, explainable accept / defer / reject decisions from an append-only log.\n\n"
    "Start with: trisect replay suspects",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

# Help lists the commands in this order.
app.add_typer(record_commands.app)
app.add_typer(query_commands.app)
app.add_typer(desk_commands.app)
app.add_typer(audit_commands.app)
app.add_typer(analysis_commands.app)
app.add_typer(custody_commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"trisect {version('trisect')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    load_sqlite_utils_alone()
