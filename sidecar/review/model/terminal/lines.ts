import { Layout } from './layout.js';

/** What `output` leaves on a terminal of the first width in `widths`. */
export function layOut(output: string, widths: [from: number, cols: number][]): { shown: { text: string } } {
  const layout = new Layout(false, () => ({ cols: widths[0]![1], rows: 0 }));
  layout.add({ bytes: Buffer.from(output), atUs: 0, offset: 0 });
  const { shown, pending } = layout.cut();
  return { shown: { text: [...shown, ...pending].map(({ text }) => text).join('') } };
}
