"""Three small encodings: runs of equal items, variable-length integers, and escaped fields."""


def encode_runs(items):
    runs = []
    for item in items:
        if runs and runs[-1][0] == item:
            runs[-1] = (item, runs[-1][1] + 1)
        else:
            runs.append((item, 1))
    return runs


def decode_runs(runs):
    return [item for item, count in runs for _ in range(count)]


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def unzigzag(number):
    return number // 2 if number % 2 == 0 else -(number + 1) // 2


def encode_numbers(numbers):
    data = bytearray()
    for number in map(zigzag, numbers):
        length = max((number.bit_length() + 6) // 7, 1)
        for position in range(length):
            has_more = position < length - 1
            data.append(number >> 7 * position & 127 | (128 if has_more else 0))
    return bytes(data)


def decode_numbers(data):
    numbers, value, shift = [], 0, 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            numbers.append(unzigzag(value))
            value = shift = 0
    if shift:
        raise ValueError("the last number is cut short")
    return numbers


def join_fields(fields):
    return ",".join(field.replace("\\", "\\\\").replace(",", "\\,") for field in fields)


def split_fields(text):
    fields, is_escaped = [""], False
    for character in text:
        if is_escaped or character not in "\\,":
            fields[-1] += character
            is_escaped = False
        elif character == ",":
            fields.append("")
        else:
            is_escaped = True
    return fields
