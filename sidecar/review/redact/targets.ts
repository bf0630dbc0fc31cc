import { matchesOf, type TextRange } from './ranges.js';

const raw = String.raw;

const OCTET = raw`(?:\d{1,3}(?:-\d{1,3})?|\*)`;
const IPV4 = raw`\d{1,3}(?:\.${OCTET}){3}(?:/\d{1,2})?`;
const GROUP = '[0-9a-fA-F]{1,4}';
const IPV6 = raw`(?:${GROUP}(?::${GROUP}){7}|(?:${GROUP}(?::${GROUP}){0,6})?::${GROUP}(?::${GROUP}){0,6})(?:/\d{1,3})?`;
const DOMAINS =
  'com|net|org|edu|gov|mil|io|dev|local|localdomain|lan|lab|internal|corp|test|example|htb|thm|home|uk|de';
const EXTENSIONS =
  'txt|lst|log|conf|cfg|ini|xml|json|ya?ml|csv|db|sql|bak|sh|py|pl|rb|php|js|html|ps1|exe|dll|elf|zip|tar|t?gz|pem|pfx|pub|kdbx|pcap';
const NAMED = raw`(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}(?:${DOMAINS})|[\w-]{1,128}(?:[./][\w-]{1,128}){0,16}\.(?:${EXTENSIONS})`;
const HOST = raw`(?:${IPV4}|\[${IPV6}\]|${IPV6}|${NAMED})(?::\d{1,5})?(?![\w@!-])`;
const IN_PATH = raw`[^\s'"\x60;|&<>(),:?=]`;
const ROOTS = 'bin|boot|dev|etc|home|lib|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var';
/** A slash may also open base64, so a path that starts in no usual folder must not look like that. */
const PATH =
  raw`(?:/(?:${ROOTS})/|(?:~|\.{1,2}|\$HOME)/|[A-Za-z]:\\|\\\\(?=\w)|` +
  raw`/(?!(?=[\w+/]{16})(?:[a-z0-9+/]{0,16}[A-Z]){4})/?(?=[\w.][a-z0-9_.$-]{1,64}(?![\w!@#+])))${IN_PATH}*`;
/** A URL, but for its password and its query. */
const URL =
  raw`[a-z][a-z0-9+-]{1,15}://(?:[\w.%-]{0,64}(?=:[^\s/]{1,256}@)|(?=[^\s/]{1,256}@)|` +
  raw`(?:[\w.-]*|\[${IPV6}\])(?::\d{1,5}\b)?(?:/${IN_PATH}*)?)`;
const RELATIVE_PATH = raw`(?:[a-z_.][a-z0-9_.-]{1,64}/){2}${IN_PATH}*`;
const TARGET = raw`${URL}|${HOST}(?:/${IN_PATH}*)?|${PATH}|${RELATIVE_PATH}`;

/** Ports, and the user and host in a prompt. */
const BY_CONTEXT = [
  raw`\d{1,5}/(?:tcp|udp)`,
  raw`(?<=(?:-p|[Pp]ort|PORT)[ =]?)\d{1,5}(?:[,-]\d{1,5}){0,64}\b`,
  raw`[\w.-]{1,32}(?:@[\w.-]{1,64}(?=:[~/]|'s password| [~/])|㉿[\w.-]{1,64})`,
  raw`(?<=password for )[\w.-]{1,32}(?=:)`,
  raw`(?<=@)[\w.-]{1,64}(?::\d{1,5})?/${IN_PATH}*`,
].join('|');

const WHOLE = new RegExp(raw`^(?:[a-z][\w.-]{0,31}@(?=\d))?(?:${TARGET})$|^https?://[^@]*$`);
const ANYWHERE = new RegExp(
  raw`(?<![\w./\\+-])(?:${TARGET}|${BY_CONTEXT})|(?<=(?:^|\s)-[a-zA-Z])(?:${PATH}|${IPV4})`,
  'g',
);
const SIGNS = /[./:\\]/;

/** Whether a word has the form of an address, a host's name, a URL or a path. */
export const isTarget = (word: string): boolean => SIGNS.test(word) && WHOLE.test(word);

/** Where a text has such forms. */
export const targetsIn = (text: string): TextRange[] =>
  matchesOf(ANYWHERE, text).map(({ index, 0: target }) => [index, index + target.length]);
