// Writes points straight into pixels. It is quicker than filling circles, and motion hides its rough edges.

let image;

/** Each coat is `{ points, colour, opacity }`. */
export function stamp(context, { scale, dx, dy }, coats, radius) {
  const { width, height } = context.canvas;
  if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(0);
  const ratio = devicePixelRatio;
  const reach = Math.floor(radius * ratio);
  const span = d3.range(-reach, reach + 1);
  const disc = d3
    .cross(span, span)
    .filter((offset) => Math.hypot(...offset) <= radius * ratio)
    .map(([y, x]) => y * width + x);
  for (const { points, colour, opacity } of coats) {
    const { r, g, b } = d3.rgb(colour);
    // Stamps do not blend, so they are made denser to match circles that overlap.
    const [pixel] = new Uint32Array(Uint8Array.of(r, g, b, 255 * Math.sqrt(opacity)).buffer);
    for (const point of points) {
      const x = Math.floor((point.x * scale + dx) * ratio);
      const y = Math.floor((point.y * scale + dy) * ratio);
      if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
      for (const offset of disc) pixels[y * width + x + offset] = pixel;
    }
  }
  context.putImageData(image, 0, 0);
}
