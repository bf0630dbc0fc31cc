// Every format of `export`. To add one, write it in a file beside these, and list it here.
import { asciicast } from './asciicast.js';
import { pcap } from './pcap.js';
import { text } from './text.js';

export const FORMATS = { asciicast, text, pcap };
export type FormatName = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];
