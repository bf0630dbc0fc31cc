import { StringDecoder } from 'node:string_decoder';

/** A longer sequence is taken for text, so that one stray escape cannot hide the rest of a session. */
const MAX_SEQUENCE = 4096;

const STRING = String.raw`[\]PX^_][^\x07\x18\x1a\x1b\n]{0,${MAX_SEQUENCE}}`;
const PARAMETERS = String.raw`\[[0-?]{0,256}[ -/]{0,4}`;
/** Colours, cursor movement and erasing. Nothing here makes a terminal answer, or reaches beyond its screen. */
const HARMLESS =
  /\[(?:[\d;:]{0,256}m|[\d;]{0,11}[A-HKLMPSX@`dfr]|\d{0,3}[Tb]|[012]?J|[su]|(?:4|\?(?:7|25|47|1047|1049))[hl])|[78DEM]|\([0B]/;
const HARMFUL = new RegExp(
  String.raw`\x1b(?!${HARMLESS.source})(?:${PARAMETERS}[@-~]|${STRING}\x07?|[ -/]{0,4}[0-~])?|` +
    String.raw`[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]`,
  'g',
);
const UNFINISHED = new RegExp(String.raw`^\x1b(?:${PARAMETERS}|${STRING}|[ -/]{0,4})$`);

/** Undoes whatever harmless sequences can leave behind, apart from the alternate screen. */
export const RESET = '\x1b[0m\x1b(B\x1b[4l\x1b[?7h\x1b[?25h\x1b7\x1b[r\x1b8';

/** Turns chunks of output into text that holds only whole, harmless sequences, however the chunks were cut. */
export class Sanitizer {
  readonly #decoder = new StringDecoder();
  #held = '';

  push(bytes: Buffer): string {
    const text = this.#held + this.#decoder.write(bytes);
    // V8 searches backwards many times more slowly than forwards.
    const escape = text.includes('\x1b') ? text.lastIndexOf('\x1b') : -1;
    const whole = escape >= 0 && UNFINISHED.test(text.slice(escape)) ? escape : text.length;
    this.#held = text.slice(whole);
    return text.slice(0, whole).replace(HARMFUL, '');
  }
}
