// Every format of `export`. To add one, write it in a file beside these, and list it here.
import { asciicast } from './asciicast.js';
import type { RunFormat, SessionFormat } from './format.js';
import { pcap } from './pcap.js';
import { pcapng } from './pcapng.js';
import { text } from './text.js';

const DEFINITIONS = {
  asciicast,
  text,
  pcap,
  pcapng,
};

export type FormatName = keyof typeof DEFINITIONS;
export const FORMATS: Record<FormatName, SessionFormat | RunFormat> = DEFINITIONS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];
