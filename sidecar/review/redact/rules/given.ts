import { matchesOf } from '../ranges.js';
import {
  atEnd,
  BEFORE_EQUALS,
  BEFORE_NEXT_ITEM,
  list,
  pattern,
  QUOTED,
  raw,
  SECRET_NAME,
  SECRET_WORD,
  secretNameCues,
  STRING,
  WORD,
  type Rule,
} from './rule.js';

const OPTION =
  raw`--?(?!no-|ask-|skip-)(?:[a-z0-9]{1,16}-){0,3}` +
  raw`(?:${SECRET_WORD}|(?:new|store|key|account)pass(?:word)?|pwd|pw|hash(?:es)?|auth-cred|bearer)`;
/** A word that is not an option, nor the number of a descriptor that is redirected. */
const OPERAND = raw`(?![-/*]|\d[<>])${WORD}`;
/** The same, where more must follow. It has one reading, so a failure does not try each way of dividing it. */
const EARLIER_OPERAND = raw`(?![-/*])(?:${QUOTED}|[^\s'";|&<>\x60]{1,256})`;
const OPTIONS = raw`(?: +-[\w-]{1,32}){0,8}`;
const SUDO_S = raw`sudo(?: +(?:-[pu] +(?:${QUOTED}|\S{1,64})|-[\w-]{1,16})){0,4}? +(?:-[a-zA-Z]{0,4}S|--stdin)`;
/** Commands that read a password from stdin. */
const READER =
  raw`(?:${SUDO_S}|(?:sudo +)?(?:chpasswd|(?:smb|vnc)?passwd|su|kinit|cryptsetup)(?![\w.:/-])|` +
  raw`\w{1,16} [^|;&\n]{0,200}--pass(?:word-stdin|phrase-fd))`;
const READER_CUES = list('sudo passw kinit cryptsetup -fd').concat('su ', ' su', '|su');
const hereDocument = pattern(
  raw`(?<![\w/])${READER}[^\n<;|&]{0,200}<<-? *['"]?(\w{1,32})['"]?\r?\n(?:> )?(?!\1\b)(\S+)`,
  '',
);

/** Secrets in commands: options of any program, operands, and what is fed to stdin. */
export const GIVEN_RULES: Rule[] = [
  {
    name: 'long-option',
    example: 'wget --http-password «hunter2» http://target/',
    ...secretNameCues(raw`(?<=-\w{1,32})[= \t]`, '-cred', 'bearer'),
    pattern: pattern(raw`(?<![^\s'"])${OPTION}(?:=|[ \t]{1,16}(?!-))(${WORD})`),
    acrossWords: true,
  },
  {
    name: 'cookie-option',
    example: "sqlmap --cookie='«sid=abc123; a=b»' -u http://target/",
    cues: ['-cookie'],
    pattern: pattern(raw`(?<![^\s'"])--?cookies?(?:-string)?(?:=|[ \t]{1,16})(?=['"]?[\w.-]{1,64}=)(${WORD})`),
    acrossWords: true,
    holds: 'cookies',
  },
  {
    name: 'windows-option',
    example: 'Rubeus.exe asktgt /user:a /rc4:«0f1e2d3c» /ptt',
    cues: list('/pass /rc4: /ntlm: /aes /krbtgt: /ticket:'),
    pattern: pattern(
      raw`(?<!\S)/(?:pass(?:word)?|rc4|ntlm|aes(?:128|256)|krbtgt|ticket):(?![\w.-]{1,64}\.kirbi)(${WORD})`,
    ),
    acrossWords: true,
  },
  {
    name: 'option-in-list',
    example: '["mysql","--password","«hunter2»"]',
    ...secretNameCues(BEFORE_NEXT_ITEM, '-cred', 'bearer'),
    pattern: pattern(raw`['"](?:${OPTION}|sshpass\\?['"], ?\\?['"]-p)\\?['"] {0,8}, {0,8}(?!\\?['"]-)(${STRING})`),
  },
  {
    name: 'short-option-in-list',
    example: "['mysql', '-u', 'root', '-p«hunter2»']",
    cues: ['"-p', "'-p"],
    pattern: pattern(
      raw`['"](?:mysql\w{0,8}|hydra|medusa|nxc|netexec|crackmapexec|evil-winrm|smbmap)\\?['"],[^\]\n]{0,200}?` +
        raw`['"]-p(?:\\?['"], ?(?!\\?['"]-)(${STRING})|([^'"\\\n]{1,256}))`,
      '',
    ),
  },
  {
    name: 'login',
    example: 'tool corp.local/admin:«P@ss/w0rd»@10.0.0.3',
    cues: ['@'],
    // A password may hold `@`, so the last one ends it.
    pattern: pattern(
      raw`(?<![\w.$:@-])(?<!://)(?!mailto:|sips?:|(?:from|to|email|smtp):|\$krb5)[\w.$-]{1,128}:(?!//|[~/]\S{0,256}[$#] )` +
        raw`('[^'\n]{1,256}'|"[^"\n]{1,256}"|\S{1,256})@(?!sha256:)[\w[$]`,
    ),
  },
  {
    name: 'url',
    example: 'git clone https://bob:«p@ss»@target/a.git?by=c@d',
    cues: ['@'],
    pattern: pattern(raw`://[^\s:/@]{0,128}:(?!\d*[/?#'"])([^\s/]{1,256}|[^\s@]{1,256})@`),
  },
  {
    name: 'oracle-login',
    example: 'sqlplus -S scott/«hunter2»@target:1521/XE',
    cues: list('sqlplus expdp impdp rman jdbc:oracle'),
    pattern: pattern(
      raw`\b(?:(?:sqlplus(?:64)?|expdp|impdp|rman target)${OPTIONS} +['"]?|thin:)[\w$#]{1,64}/` +
        raw`(?:(${STRING})|([^\s'"]{1,256})@|([^\s'";|&]{1,256}))`,
    ),
    acrossWords: true,
  },
  {
    name: 'net-user',
    example: 'net user bob «hunter2» /add',
    cues: [' user ', ' password '],
    pattern: pattern(raw`\bnet1?(?:\.exe)? +(?:user|rpc +(?:password|user +add)) +${EARLIER_OPERAND} +(${OPERAND})`),
    acrossWords: true,
  },
  {
    name: 'net-use',
    example: raw`net use Z: \\target\c$ /user:bob «hunter2»`,
    cues: [' use '],
    pattern: pattern(
      raw`\bnet(?:\.exe)? +use +(?:[a-z*]:? +)?['"]?\\\S{1,256} +(?:/u(?:ser)?:\S{1,128} +)?(${OPERAND})`,
    ),
    acrossWords: true,
  },
  {
    name: 'last-operand',
    example: 'htpasswd -bc .htpasswd bob «hunter2»',
    cues: list('htpasswd mkpasswd passwordspray wpa_passphrase samba-tool rabbitmqctl runascs setuserinfo').concat(
      'openssl passwd',
      'mysqladmin',
    ),
    pattern: pattern(
      raw`\b(?:htpasswd +-(?=\w{0,4}b)(?:\w{0,4}n\w{0,4}|\w{1,5} +\S{1,256}) +\S{1,64}|` +
        raw`(?:openssl +passwd|mkpasswd)(?: +(?:-salt|-m|-S) +\S{1,32}| +-\w{1,8}){0,4}|` +
        raw`passwordspray(?: +(?:-d|--domain|--dc|-t|-o) +\S{1,128}| +-[\w-]{1,24}){0,8} +(?!-)\S{1,256}|` +
        raw`(?:wpa_passphrase|samba-tool +user +(?:create|add)|rabbitmqctl +add_user|RunasCs(?:\.exe)?) +${EARLIER_OPERAND}|` +
        raw`setuserinfo2? +\S{1,64} +2[34]|mysqladmin [^;|&\n]{0,128}?(?<= )password) +(${OPERAND})`,
    ),
    acrossWords: true,
  },
  {
    name: 'smbclient-operand',
    example: 'smbclient //target/share «hunter2» -U bob',
    cues: ['smbclient'],
    pattern: pattern(raw`\bsmbclient +['"]?[/\\]{2}\S{1,256} +(${EARLIER_OPERAND})(?= +-U)`),
    acrossWords: true,
  },
  {
    name: 'piped',
    example: 'echo «hunter2» | sudo -S id',
    cues: READER_CUES,
    atCue: atEnd(/(?<=\|[^\n]{0,256}?)/y),
    pattern: pattern(
      raw`\b(?:echo|printf|yes) +(?:-[ne]{1,2} +|['"]%s(?:\\n)?['"] +)?(${QUOTED}|[^\s|;]{1,256}) *\| *${READER}`,
      '',
    ),
    holds: 'pair',
  },
  {
    name: 'here-string',
    example: 'sudo -S id <<< «hunter2»',
    cues: ['<<<'],
    pattern: pattern(raw`(?<![\w/])${READER}[^\n<;|&]{0,200}<<< *\$?(${WORD})`, ''),
    holds: 'pair',
  },
  {
    name: 'here-document',
    example: 'sudo -S id <<EOF\n«hunter2»\nEOF',
    cues: ['<<'],
    atCue: atEnd(/-? *['"]?\w{1,32}['"]?\r?\n/y),
    find: (text) => matchesOf(hereDocument(), text).map((match) => match.indices![2]!),
    holds: 'pair',
  },
  {
    name: 'assignment',
    example: "DB_PASSWORD=«hunter2» curl -d 'user=a&password=«hunter3»&next=1' http://target/",
    ...secretNameCues(BEFORE_EQUALS),
    pattern: pattern(raw`=(?<=${SECRET_NAME}(?:\]|%5D)?=)(?!=)(${WORD})`),
  },
  {
    name: 'metasploit',
    example: 'set SMBPass «hunter2»',
    cues: ['pass', 'token'],
    pattern: pattern(raw`\bsetg? +\w{0,32}(?:pass(?:word)?(?<!user_as_pass|bypass)|token) +(${WORD})`),
  },
  {
    name: 'sql',
    example: "CREATE USER a IDENTIFIED BY '«hunter2»';",
    cues: ['identified ', 'password'],
    pattern: pattern(
      raw`\bidentified (?:with \w{1,32} )?by +(?:password +)?(${WORD})|` +
        raw`\b(?:(?:with|encrypted|login|user \w{1,64}) password +|password ?\( ?)(${QUOTED})`,
    ),
  },
  {
    name: 'powershell',
    example: "ConvertTo-SecureString '«hunter2»' -AsPlainText -Force",
    cues: ['securestring'],
    pattern: pattern(raw`SecureString${OPTIONS} +(${OPERAND})|(?<![^\s=(])(${QUOTED}) *\| *ConvertTo-SecureString`),
  },
  {
    name: 'protocol-login',
    example: 'PASS «hunter2»',
    cues: ['pass ', 'auth ', ' login '],
    pattern: pattern(
      raw`(?:^|> |FTP: |\\n)(?:PASS|AUTH(?! (?:LOGIN|PLAIN|TLS|SSL|NTLM)\b)|AUTH PLAIN|\w{0,4}\d LOGIN \S{1,64}) ` +
        raw`([^\s\\]+)(?=\s*$|\\[rn])`,
      '',
    ),
  },
];
