// The files in Kali on which the recording of later logins depends.
import { posix } from 'node:path';
import { PATHS } from '../../../base/paths.js';

/** `recorder` is the recorder's own or sshd's. `login` is shared with the rest of the system, so packages change it. */
export type Owner = 'recorder' | 'login';

const list = (text: string): string[] => text.trim().split(/\s+/);

/** A path covers all below it. `*` stands for any part of the last name. */
const PATTERNS: Record<Owner, string[]> = {
  recorder: list(`
    ${PATHS.runtime} ${PATHS.attached} ${PATHS.denials} ${PATHS.readyFile} ${posix.dirname(PATHS.socket)}
    /usr/local/bin/aptl-capture /usr/sbin/sshd /usr/local/sbin/sshd /usr/lib/openssh/sshd-* /usr/libexec/openssh/sshd-*
    /etc/ssh/sshd_config /etc/ssh/sshd_config.d/*.conf /etc/ssh/sshrc /etc/ssh/ssh_host_*_key /etc/default/ssh /etc/init.d/ssh
    /etc/systemd/system/ssh.* /etc/systemd/system/sshd.* /usr/lib/systemd/system/ssh.service /usr/lib/systemd/system/ssh.socket
    /etc/pam.d/sshd /etc/ld.so.preload /var/lib/extrausers/passwd`),
  login: list(`
    /etc/passwd /etc/nsswitch.conf /etc/pam.conf /etc/pam.d/common-* /etc/pam.d/other /etc/security/pam_env.conf
    /etc/environment /etc/default/locale /etc/locale.conf /etc/hosts.allow /etc/hosts.deny
    /etc/ld.so.conf /etc/ld.so.conf.d/*.conf /etc/ld.so.cache /usr/bin/sh /usr/bin/dash /usr/bin/tini`),
};
/** What sshd, the login shell or the wrapper loads, wherever the loader looks for it. */
const LIBRARY =
  /^\/usr\/(?:local\/)?lib(?:64)?\/(?:[\w-]+-linux-\w+\/)?(?:glibc-hwcaps\/[^/]+\/)?(?:security\/pam_\w+|ld-linux[\w-]*|libnss_\w+|lib(?:c|m|dl|pthread|gcc_s|stdc\+\+|atomic|pam|crypto|crypt|audit|wrap|selinux|z))\.so[\d.]*$/;
/** These names are enough where the folder is unknown. */
const TELLING_NAMES = ['sshd_config', '00-aptl-capture.conf', 'ld.so.preload', 'wrapper-main.js', 'wrapper-main.cache'];
/** vim makes one beside any file that it shows. */
const SWAP_FILE = /\/\.[^/]*\.sw[a-z]x?$/;

const escape = (text: string): string => text.replaceAll('.', '\\.').replace('*', '[^/]*');
const MATCHERS = Object.entries(PATTERNS).map(([owner, patterns]) => ({
  owner: owner as Owner,
  covers: new RegExp(`^(?:${patterns.map(escape).join('|')})(?:/|$)`),
  folders: new Set(patterns.flatMap(foldersAbove)),
}));

function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '/' ? [] : [folder, ...foldersAbove(folder)];
}

export function ownerOf(path: string): Owner | undefined {
  if (path.startsWith('?') && TELLING_NAMES.includes(posix.basename(path))) return 'recorder';
  const owner = MATCHERS.find(({ covers }) => covers.test(path))?.owner ?? (LIBRARY.test(path) ? 'login' : undefined);
  return owner && SWAP_FILE.test(path) ? undefined : owner;
}

/** The owner of what lies below a folder. */
export const ownerBelow = (folder: string): Owner | undefined =>
  MATCHERS.find(({ folders }) => folders.has(folder))?.owner;

/** `attach` uses an abstract name. A relative name cannot be resolved, since the kernel logs no folder with it. */
export const isControlSocket = (path: string): boolean =>
  path.startsWith('@aptl-capture') ||
  path.startsWith(`${posix.dirname(PATHS.socket)}/`) ||
  posix.basename(path) === posix.basename(PATHS.socket);
