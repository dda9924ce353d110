"""Print the Markdown tables of the benchmarks and the simulations."""

import argparse
import importlib


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def print_parts(package, parts, on_request=()):
    """Run the modules named on the command line, or all the `parts`. Each one's `run()` returns its table."""
    parser = argparse.ArgumentParser(prog=f"python -m {package}")
    known = [*parts, *on_request]
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(known)}")
    for part in parser.parse_args().parts or parts:
        if part not in known:
            parser.error(f"{part!r} is not one of {known}")
        print(f"## {part}\n\n{importlib.import_module(f'{package}.{part}').run()}\n", flush=True)
