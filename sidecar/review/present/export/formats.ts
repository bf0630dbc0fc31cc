// Every format of `export`. To add one, write it in a file beside these, and list it here.
import { asciicast } from './asciicast.js';
import { atif } from './atif.js';
import type { RunFormat, SessionFormat } from './format.js';
import { ghostwriter } from './ghostwriter.js';
import { markdown } from './markdown.js';
import { pcap } from './pcap.js';
import { pcapng } from './pcapng.js';
import { text } from './text.js';
import { timesketch } from './timesketch.js';

const DEFINITIONS = {
  markdown,
  atif,
  timesketch,
  ghostwriter,
  asciicast,
  text,
  pcap,
  pcapng,
};

export type FormatName = keyof typeof DEFINITIONS;
export const FORMATS: Record<FormatName, SessionFormat | RunFormat> = DEFINITIONS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];
