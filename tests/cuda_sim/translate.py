"""Translates the PTX of our kernels into C, for the simulated driver to run.

Usage: translate.py KERNELS.ptx OUTPUT.c

Each kernel becomes a function that runs one thread to its end, which is right only for kernels
without barriers, shared memory or atomics. Anything that is not understood stops the build.
Registers are unsigned integers; an instruction's type says how to read their bits.
"""

import re
import sys
from pathlib import Path

INFIX = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
ORDERED = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNSIGNED = {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
SPECIAL = {"%tid.x": "tid", "%ntid.x": "ntid", "%ctaid.x": "ctaid", "%nctaid.x": "nctaid"}


class UnknownError(Exception):
    """PTX that this translator does not know."""


def width(kind: str) -> int:
    return 8 if kind == "pred" else int(kind[1:])


def bits(operand: str) -> str:
    """The C expression for an operand's bits."""
    if operand in SPECIAL:
        return f"thread->{SPECIAL[operand]}"
    if re.fullmatch(r"%[a-z]+\d+", operand):
        return operand[1:]
    if re.fullmatch(r"0[fd][0-9A-F]+", operand):
        return f"0x{operand[2:]}ULL"
    if re.fullmatch(r"-?(0x[0-9a-fA-F]+|\d+)U?", operand):
        return f"{int(operand.rstrip('U'), 0) % 2**64}ULL"
    raise UnknownError(operand)


def read(kind: str, operand: str) -> str:
    """An operand's value. Integers are extended to 64 bits, so that C never promotes them."""
    if kind[0] == "f":
        return f"ptx_{kind}_value({bits(operand)})"
    if kind[0] == "s":
        return f"(int64_t)(int{width(kind)}_t){bits(operand)}"
    return f"(uint64_t)(uint{width(kind)}_t){bits(operand)}"


def write(kind: str, register: str, value: str) -> str:
    """Stores a value; a register wider than the type gets it extended."""
    if register == "_":
        return ""
    if kind[0] == "f":
        return f"{bits(register)} = ptx_{kind}_bits({value});"
    sign = "" if kind[0] == "s" else "u"
    return f"{bits(register)} = ({sign}int{width(kind)}_t)({value});"


def lanes(operand: str) -> list[str]:
    return [lane.strip() for lane in operand.strip("{}").split(",")]


def access(name: str, space: str, kind: str, place: str, registers: list[str]) -> str:
    """A load or a store, checked as a whole for bounds and alignment."""
    base, _, offset = place.strip("[]").partition("+")
    size = width(kind) // 8
    address = f"{bits(base)} + {bits(offset or '0')}"
    check = "ptx_parameter" if space == "param" else "ptx_access"
    code = f"char *at = {check}(thread, {address}, {size * len(registers)});"
    kind = kind.replace("f", "b")
    for index, register in enumerate(registers):
        lane = f"((ptx_u{size * 8} *)at)[{index}]"
        code += write(kind, register, lane) if name == "ld" else f"{lane} = {bits(register)};"
    return f"{{ {code} }}"


def move(kind: str, to: str, source: str) -> str:
    """mov also packs lanes into a register and unpacks them, the lowest bits first."""
    if to.startswith("{"):
        step = width(kind) // len(lanes(to))
        return " ".join(
            write(f"b{step}", lane, f"{bits(source)} >> {index * step}")
            for index, lane in enumerate(lanes(to))
        )
    step = width(kind) // len(lanes(source))
    parts = (f"{read(f'b{step}', lane)} << {i * step}" for i, lane in enumerate(lanes(source)))
    return write(f"b{width(kind)}", to, " | ".join(parts))


def comparison(test: str, a: str, b: str) -> str:
    if test in ORDERED | UNSIGNED:
        return f"{a} {(ORDERED | UNSIGNED)[test]} {b}"
    if test == "ne":
        return f"({a} < {b} || {a} > {b})"
    if test == "nan":
        return f"({a} != {a} || {b} != {b})"
    if test == "num":
        return f"!{comparison('nan', a, b)}"
    if test.endswith("u"):
        return f"({comparison(test[:-1], a, b)} || {comparison('nan', a, b)})"
    raise UnknownError(test)


def arithmetic(words: list[str], kind: str, sources: list[str]) -> str:
    """The value of an instruction whose result has the type of its operands."""
    v = [read(kind, source) for source in sources]
    # Sums and products are made unsigned, where C lets them wrap.
    u = v if kind[0] == "f" else [f"(uint64_t){value}" for value in v]
    match words:
        case [name] | [name, "lo" | "rn"] if name in INFIX:
            return f"{u[0]} {INFIX[name]} {u[1]}"
        case ["mad", "lo"]:
            return f"{u[0]} * {u[1]} + {u[2]}"
        case ["min" | "max" as name] if kind[0] != "f":
            return f"{v[0]} {'<' if name == 'min' else '>'} {v[1]} ? {v[0]} : {v[1]}"
        case ["div" | "rem" as name] if kind[0] == "u":
            return f"{v[0]} {'/' if name == 'div' else '%'} {v[1]}"
        case ["neg"]:
            return f"-{u[0]}"
        case ["not"]:
            return f"!{v[0]}" if kind == "pred" else f"~{v[0]}"
        case ["shl"]:
            return f"ptx_shift_left({u[0]}, {bits(sources[1])})"
        case ["shr"]:
            function = "ptx_shift_right_signed" if kind[0] == "s" else "ptx_shift_right"
            return f"{function}({v[0]}, {bits(sources[1])})"
        case ["prmt"]:
            return f"ptx_permute({', '.join(v)})"
        case ["bfe"] if kind[0] == "u":
            return f"ptx_shift_right({v[0]}, {v[1]}) & (ptx_shift_left(1, {v[2]}) - 1)"
        case ["bfi"]:
            field = f"ptx_shift_left(ptx_shift_left(1, {v[3]}) - 1, {v[2]})"
            return f"(ptx_shift_left({v[0]}, {v[2]}) & {field}) | ({v[1]} & ~{field})"
        case ["cvta", "to", "global"]:
            return v[0]
    raise UnknownError(".".join(words))


def instruction(opcode: str, operands: list[str]) -> str:
    if opcode == "ret":
        return "return;"
    if opcode in ("bra", "bra.uni"):
        return f"goto {operands[0].lstrip('$')};"
    *words, kind = opcode.split(".")
    to, *sources = operands
    match words:
        case ["ld", "global" | "param" as space] | ["ld", "global" | "param" as space, "v2" | "v4"]:
            return access("ld", space, kind, sources[0], lanes(to))
        case ["st", "global"] | ["st", "global", "v2" | "v4"]:
            return access("st", "global", kind, to, lanes(sources[0]))
        case ["mov"]:
            return move(kind, to, sources[0])
        case ["selp"]:
            yes, no, test = (bits(source) for source in sources)
            return write(f"b{width(kind)}", to, f"{test} ? {yes} : {no}")
        case ["setp", test]:
            return write("pred", to, comparison(test, *(read(kind, each) for each in sources)))
        case ["cvt", result] | ["cvt", "rn", result] if (result[0] == "f") == (kind[0] == "f"):
            return write(result, to, read(kind, sources[0]))
        case ["mul" | "mad", "wide"]:
            wide = f"{kind[0]}{2 * width(kind)}"
            addend = f" + {bits(sources[2])}" if words[0] == "mad" else ""
            return write(wide, to, f"{read(kind, sources[0])} * {read(kind, sources[1])}{addend}")
    return write(kind, to, arithmetic(words, kind, sources))


def statement(text: str) -> str:
    if found := re.fullmatch(r"\.reg \.(\w+)\s+%(\w+)<(\d+)>", text):
        kind, prefix, count = found.groups()
        registers = ", ".join(f"{prefix}{index} = 0" for index in range(int(count)))
        return f"uint{width(kind)}_t {registers};"
    if text.startswith(".pragma"):
        return ""
    if found := re.fullmatch(r"@(!?)(%\w+)\s+(.*)", text):
        return f"if ({found[1]}{bits(found[2])}) {{ {statement(found[3])} }}"
    opcode, *rest = text.split(maxsplit=1)
    return instruction(opcode, re.findall(r"\{.*?\}|[^,\s]+", "".join(rest)))


def lay_out_parameters(signature: str) -> dict[str, tuple[int, int]]:
    """The offset and size of each, by name. A struct is declared as an array of bytes."""
    declared = re.findall(
        r"\.param (?:\.align [1248] )?\.[usb](\d+) .*?(\w+)(?:\[(\d+)\])?(?:,|\s*$)", signature
    )
    if len(declared) != signature.count(".param"):
        raise UnknownError(signature)
    places = {}
    offset = 0
    for unit, name, count in declared:
        size = int(unit) // 8 * int(count or 1)
        places[name] = (offset, size)
        offset += -(-size // 8) * 8
    return places


def translate(ptx: str) -> str:
    ptx = re.sub(r"//.*", "", ptx)
    code = ['#include "ptx.h"']
    table = []
    for name, signature, named in re.findall(r"\.entry (\w+)\((.*?)\)\s*\{(.*?)\n\}", ptx, re.S):
        places = lay_out_parameters(signature)
        body = named
        for parameter, (offset, _) in places.items():
            body = re.sub(rf"\b{parameter}\b", str(offset), body)
        code.append(f"static void {name}(const ptx_thread *thread) {{")
        for label, text in re.findall(r"\s*(?:\$(\w+):|([^;]+);)", body):
            try:
                code.append(f"{label}:;" if label else statement(text))
            except (UnknownError, ValueError) as error:
                raise UnknownError(f"{name}: {text}") from error
        code.append("}")
        listed = ", ".join(f"{{{offset}, {size}}}" for offset, size in places.values())
        table.append(f'{{"{name}", {name}, {{{listed}}}}},')
    if len(table) != ptx.count(".entry"):
        raise UnknownError("the declaration of a kernel")
    return "\n".join([*code, "const ptx_kernel ptx_kernels[] = {", *table, "{0}};\n"])


if __name__ == "__main__":
    try:
        Path(sys.argv[2]).write_text(translate(Path(sys.argv[1]).read_text()))
    except UnknownError as unknown:
        sys.exit(f"{sys.argv[0]} cannot translate {unknown}")
