// Conversions for models with float16 tensors. Node 20 and older browsers have no Float16Array.

/** The bits of each value, which must not be negative, as planes never are. */
export function toHalves(values: Float32Array): Uint16Array {
  return Uint16Array.from(values, (value) => {
    const exponent = Math.max(Math.floor(Math.log2(value)), -14);
    const steps = value * 2 ** (10 - exponent);
    const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps); // a tie goes to even
    return Math.min(1024 * (exponent + 14) + rounded, 0x7c00);
  });
}

export function fromHalves({ buffer, byteOffset, byteLength }: ArrayBufferView): Float32Array {
  return Float32Array.from(new Uint16Array(buffer, byteOffset, byteLength / 2), (bits) => {
    const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
    if (exponent === 31) return fraction ? NaN : sign * Infinity;
    return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
  });
}
