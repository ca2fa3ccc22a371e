"""Ways to call npm and Node in a kit."""

import json
import os
import subprocess


def npm(kit, *arguments, check=True):
    """The result's `stdout` has both streams."""
    result = subprocess.run(
        ["npm", *map(str, arguments)],
        cwd=kit,
        env=os.environ | {"NO_COLOR": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert not (check and result.returncode), result.stdout
    return result


def in_node(kit, function, argument=None):
    """Calls a JavaScript function with the built library and with `argument`, in a kit or in an app."""
    script = f"""
        import {{ json }} from "node:stream/consumers";
        import * as library from "lc0-kit";
        console.log(JSON.stringify(await ({function})(library, await json(process.stdin))));
    """
    if (kit / "src").exists() and not (kit / "lib").exists():
        npm(kit, "run", "prepare")
    command = ["node", "--input-type=module", "--eval", script]
    return json.loads(subprocess.check_output(command, cwd=kit, input=json.dumps(argument), text=True))
