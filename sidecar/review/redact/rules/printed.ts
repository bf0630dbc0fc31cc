import { atEnd, list, pattern, raw, type CueTest, type Rule } from './rule.js';

const HEX32 = '[0-9a-f]{32}';
const USER = raw`[\w.$@\\/-]{1,128}`;
const CRYPT = raw`\$(?:[1567yPHS]|gy|2[abxy]|apr1|sha1|argon2i?d?|scrypt|pbkdf2[\w-]{0,8})\$[\w./$=,+-]{16,}`;
const CRACKABLE =
  raw`\$(?:krb5\w{1,8}|DCC2|NT|NETNTLM(?:v2)?|sshng|keepass|pkzip2?|zip2|rar5|RAR3|7z|office|pdf|ansible|bitlocker|` +
  raw`sntp-ms)\$[\w./$=,*@~#-]{16,}(?::(?:\d{1,5}[\w./$*@~-]{16,}|[0-9a-fA-F$]{32,}))?`;

const isHexDigit = (code: number): boolean =>
  (code >= 0x30 && code <= 0x39) || ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x66);

const followsHash: CueTest = (text, start) => {
  let digits = 0;
  while (digits < 32 && digits < start && isHexDigit(text.charCodeAt(start - digits - 1))) digits++;
  return digits === 32;
};

/** What tools print: logins that worked, hashes, and what a cracker found. */
export const PRINTED_RULES: Rule[] = [
  {
    name: 'good-login',
    example: '[+] root:«hunter2» (Pwn3d!)',
    cues: ['[+] ', '[-] '],
    pattern: pattern(
      raw`\[(?:\+\] ${USER}|-\] [\w.-]{0,64}\\[\w.$-]{1,64}):(?!//|\d{1,5}(?:\s|$)(?<=\.\d{1,3}:\d{1,5}\s?))([^\s:]\S*)`,
    ),
  },
  {
    name: 'valid-credentials',
    example: '|     admin:«hunter2» - Valid credentials',
    cues: list('valid success'),
    pattern: pattern(
      raw`(?<!\S)${USER}:(\S{1,256}) (?:-|=>) (?:Valid credentials|Login Success\b|Account is valid)|` +
        raw`(?:Success(?:ful)?|VALID LOGIN(?: WITH ERROR)?):\s{1,8}(?:'${USER}:([^'\n]{1,256})'|${USER}:(?!//)(\S+))|` +
        raw`\[SUCCESS\] - ${USER} / (\S+)`,
    ),
  },
  {
    name: 'ncrack',
    example: "10.0.0.5 22/tcp ssh: 'root' '«hunter2»'",
    cues: ["' '"],
    pattern: pattern(raw`/tcp [\w-]{1,16}: '[^'\n]{1,64}' ('[^'\n]{1,256}')`),
  },
  {
    name: 'key-found',
    example: 'KEY FOUND! [ «hunter2» ]',
    cues: ['found!'],
    pattern: pattern(raw`KEY FOUND! \[ ([^\n]{1,128}?) \]|FOUND!{1,4}: pw == (\S+)`),
  },
  {
    name: 'john',
    example: '«hunter2»          (root)',
    cues: ['  ('],
    atCue: atEnd(/(?<=^.{18})/my),
    // john pads the password to 16 columns.
    pattern: pattern(raw`^(?=.{16} \()(\S{1,15}) +\((?:\?|[a-z][\w.$@/\\-]{0,64})\)\s*$`),
  },
  {
    name: 'john-show',
    example: 'deploy:«hunter2»:22300:0:99999:7:::',
    cues: [':::'],
    pattern: pattern(
      raw`^[\w.$-]{1,64}:(?![$!*])([^\s:]{3,64}):(?:\d{1,6}:\d{0,6}:\d{0,6}:\d{0,3}|\d{3,6}:${HEX32}:${HEX32}):::`,
    ),
  },
  {
    name: 'sqlmap',
    example: "[INFO] cracked password '«hunter2»' for user 'bob'",
    cues: ['password '],
    pattern: pattern(raw`\b(?:cracked|found|using|with|trying) password ('[^'\n]{1,256}'|"[^"\n]{1,256}")`),
  },
  {
    name: 'hash-in-table',
    example: '| 2 | bob | «5f4dcc3b5aa765d61d8327deb882cf98 (hunter2)» |',
    cues: ['|'],
    atCue: atEnd(/ [0-9a-f]{32}/iy),
    pattern: pattern(raw`\| (${HEX32}(?:[0-9a-f]{8}|${HEX32})?(?: \(\S{1,64}\))?)(?= {1,64}\|)`),
  },
  {
    name: 'metasploit-option',
    example: '   SMBPass   «hunter2»   no   The password for the user',
    cues: ['pass  ', 'password  '],
    pattern: pattern(raw`^ {1,8}(?:\w{0,16}Pass(?:word)?|PASSWORD) {2,64}(\S+) {2,128}(?:yes|no) `, ''),
  },
  {
    name: 'crypt',
    example: 'root:«$6$salt$abcdefghijklmnopqrstuvwxyz»:19000:0:99999:7:::',
    cues: ['$'],
    atCue: atEnd(/[\w-]{1,14}\$/y),
    pattern: pattern(raw`(${CRYPT}|${CRACKABLE})`, ''),
  },
  {
    name: 'cracked',
    example: '«5f4dcc3b5aa765d61d8327deb882cf98:hunter2»',
    cues: [':'],
    atCue: followsHash,
    pattern: pattern(raw`^([0-9a-f]{32}(?:[0-9a-f]{8}|[0-9a-f]{32})?:\S{1,128})\s*$`, ''),
    holds: 'pair',
  },
  {
    name: 'cracked-crypt',
    example: '$x$salt$abcdefghijklmnopqrstuvwxyz:«hunter2»',
    cues: ['$'],
    atCue: atEnd(/(?<=^\$)\w/my),
    pattern: pattern(raw`^\$\w{1,12}\$\S{16,8192}:(?![0-9a-fA-F$]{32}|\d*:)([^\s:]{1,64})\s*$`, ''),
    holds: 'pair',
  },
  {
    name: 'sam',
    example: 'Administrator:500:«aad3b435b51404eeaad3b435b51404ee:0cb6948805f797bf2a82807973b89537»:::',
    cues: [':'],
    atCue: followsHash,
    pattern: pattern(raw`(?<![0-9a-z])(${HEX32}:${HEX32})(?![0-9a-z])`),
  },
  {
    name: 'net-ntlm',
    example: `bob::CORP:«1122334455667788:${'0f'.repeat(16)}:0101${'00'.repeat(20)}»`,
    cues: [':'],
    atCue: followsHash,
    pattern: pattern(raw`::[\w.-]{0,64}:([0-9a-f]{16,48}:[0-9a-f]{32,48}:[0-9a-f]{16,}(?::\S+)?)`),
    holds: 'pair',
  },
  {
    name: 'named-hash',
    example: '  * NTLM     : «0cb6948805f797bf2a82807973b89537»',
    cues: list(
      'ntlm nt: lm: hash sha1 dpapi masterkey bootkey aes128 aes256 rc4_ des-cbc des_cbc nl$km mscache',
    ).concat('nt  ', 'lm  '),
    pattern: pattern(
      raw`(?:\b(?:NTLM|NT|LM|NT ?hash|ntlm-? ?\d{1,2}|MsCacheV2|DPAPI|MasterKey|NL\$KM|bootKey|dpapi_\w{1,16}key)|\* SHA1|` +
        raw`\b(?:aes(?:128|256)[\w-]{0,24}|rc4_\w{1,16}|des[_-]cbc[\w-]{0,8})(?: {1,16}\(\d{1,6}\))?)` +
        raw`(?: {0,24}: {0,4}| {2,24})(?:0x)?([0-9a-f]{16,})\b|Got hash for \S{1,128} ([0-9a-f:]{32,})`,
    ),
  },
  {
    name: 'rest-of-line',
    example: '  * Password : «two words»',
    cues: ['* password', 'key content'],
    pattern: pattern(raw`^\s{0,16}(?:\* Password|Key Content) {1,16}: (\S(?:[^\r\n]*\S)?)`, ''),
  },
  {
    name: 'lsassy',
    example: raw`LSASSY  10.0.0.5  445  WS01  CORP\bob «0cb6948805f797bf2a82807973b89537»`,
    cues: ['lsassy'],
    pattern: pattern(raw`^LSASSY .{1,128}? [\w.-]{1,64}\\[\w.$-]{1,64} +(\S+)\s*$`, ''),
  },
  {
    name: 'ipmi',
    example: `IPMI - Hash found: ADMIN:«${'0f'.repeat(20)}:${'1e'.repeat(20)}»`,
    cues: ['hash found'],
    pattern: pattern(raw`Hash found: ${USER}:([0-9a-f:]{32,})`),
  },
  {
    name: 'cleartext',
    example: raw`CORP\bob:CLEARTEXT:«hunter2»`,
    cues: list(':cleartext: plain_password_hex: defaultpassword').concat('(unknown user):'),
    pattern: pattern(raw`(?::CLEARTEXT:|plain_password_hex:|\(Unknown User\):|DefaultPassword +REG_SZ +)(\S+)`),
  },
  {
    name: 'mysql-hash',
    example: '| root | «*81F5E21E35407D884A6CD4A731AEBFB6AF209E1C» |',
    cues: ['*'],
    atCue: atEnd(/[0-9A-F]{40}/y),
    pattern: pattern(raw`(?<![\w*])(\*[0-9A-F]{40})\b`, ''),
  },
  {
    name: 'stored-hash',
    example: 'userPassword: «{SSHA}TWFkZSB1cC4gTWFkZSB1cC4g»',
    cues: list('sha} md5} crypt} pbkdf2 scram-sha 0x0100 0x0200 userpassword::'),
    pattern: pattern(
      raw`(?<![\w*])(\{(?:S?SHA|S?MD5|CRYPT)\}[\w+/=.$]{13,}|0x0[12]00[0-9A-Fa-f]{48,}|` +
        raw`(?:pbkdf2[_:]sha\d{1,3}|SCRAM-SHA-256)[$:][\w+/=$:.]{20,})|userPassword:: (\S+)`,
      '',
    ),
  },
];
