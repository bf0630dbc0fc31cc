import { basename } from 'node:path';
import { CaptureError } from '../../sidecar/base/errors.js';
import { readText, turnedOff, type Edits } from './edits.js';

const PASSWD = '/etc/passwd';
const EXTRA_USERS = '/var/lib/extrausers/passwd';
/** sshd runs ForceCommand through the login shell, and these would first read a file of the user's. */
const SHELLS_WITH_START_FILES = /^(bash|zsh|fish|t?csh)$/;

export interface Account {
  name: string;
  uid: number;
  gid: number;
  home: string;
  shell: string;
  fields: string[];
}

function parseAccount(line: string): Account {
  const fields = line.split(':');
  const [name = '', , uid, gid, , home = '', shell = ''] = fields;
  return { name, uid: Number(uid), gid: Number(gid), home, shell: shell || '/bin/sh', fields };
}

export const accounts = (): Account[] => (readText(PASSWD) ?? '').split('\n').filter(Boolean).map(parseAccount);

export function accountOf(user: string): Account {
  const account = accounts().find(({ name }) => name === user);
  if (account) return account;
  throw new CaptureError('NO_SUCH_USER', `the container has no user ${user} in ${PASSWD}: add it first`);
}

/** Sessions still get bash, from the wrapper. */
export function givePlainLoginShell(edits: Edits, users: string[]): void {
  edits.changeLines(PASSWD, (line) => {
    const { name, shell, fields } = parseAccount(line);
    return users.includes(name) && SHELLS_WITH_START_FILES.test(basename(shell))
      ? fields.with(6, '/bin/sh').join(':')
      : line;
  });
}

/**
 * pam_loginuid would give a whole connection one audit session, where the wrapper gives each channel its own. pam_motd and
 * pam_mail would print what the recorder never sees, and `user_readenv` would load the user's variables into the wrapper.
 */
export function turnOffPamModules(edits: Edits): void {
  edits.changeLines('/etc/pam.d/sshd', (line) => {
    if (/^\s*-?session\s.*\bpam_(loginuid|motd|mail)\.so/i.test(line)) return turnedOff(line);
    return /^\s*#/.test(line) ? line : line.replace(/\s+user_readenv=1/, '');
  });
}

/** The lab's login uid is named in `EXTRA_USERS`, because a second line for the user in /etc/passwd breaks usermod. */
export function consultExtraUsers(edits: Edits): void {
  edits.changeLines('/etc/nsswitch.conf', (line) =>
    /^passwd:(?![^#]*\bextrausers\b)/.test(line) ? line.replace(/\s*(#.*)?$/, ' extrausers$&') : line,
  );
}

/** `getlogin()` and `logname` look up the login uid, which the wrapper sets to the lab's own. */
export function nameLoginUid(edits: Edits, user: string, loginUid: number): void {
  const others = (readText(EXTRA_USERS) ?? '')
    .split('\n')
    .filter((line) => line !== '' && !line.startsWith(`${user}:`));
  const alias = accountOf(user).fields.with(2, String(loginUid)).join(':');
  edits.putFile(EXTRA_USERS, `${[...others, alias].join('\n')}\n`);
}
