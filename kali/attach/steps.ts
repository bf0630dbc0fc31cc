// What `attach` and `detach` do inside the container, as its root. Each step is safe to repeat.
import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { STAND_IN_CONNECTIONS, type Applied, type Plan, type Survey, type Undone } from './messages.js';
import { PATHS, SSHD_PROBE_ADDRESS, WRAPPER } from '../../sidecar/base/paths.js';
import { ATTACHED_LAB } from '../../sidecar/channel/policy/published.js';
import { shellQuote } from '../../sidecar/base/quote.js';
import { Edits, readText } from '../install/edits.js';
import { install } from '../install/install.js';
import { otherForceCommands } from '../install/sshd-files.js';
import { effectiveSettings } from '../install/sshd-settings.js';
import { connectionsTo, findListeners, reload, type Listener } from './listeners.js';
import { keepLogname, loginUsers } from './users.js';

const UNDO_LIST = `${PATHS.attached}/undo.json`;
/** Exists once sshd has been reloaded, and lists the connections that were open then. */
const EARLIER = `${PATHS.attached}/earlier.json`;
const TEST_KEY = `${PATHS.attached}/test-key.pub`;
const STAND_IN = `${PATHS.attached}/stand-in`;
const LINGERING = `${STAND_IN}/${STAND_IN_CONNECTIONS}`;

/** The test has a key file of its own, which exists only during it, so the user's authorized_keys is never touched. */
const TEST_LOGIN = `
# For the login with which attach tests the recording.
Match Address ${SSHD_PROBE_ADDRESS}
  AuthorizedKeysFile ${TEST_KEY}
`;

const listedIn = (path: string): string[] => JSON.parse(readText(path) ?? '[]') as string[];

export async function survey(): Promise<Survey> {
  const users = loginUsers();
  const listeners = await findListeners(users[0]!);
  return {
    users,
    addresses: listeners.flatMap(({ addresses }) => addresses),
    forceCommands: [...new Set(listeners.flatMap(otherForceCommands))],
  };
}

export async function apply({ users, allowForwarding, lab, testKey }: Plan): Promise<Applied> {
  const listeners = await findListeners(users[0]!);
  const [edits, own] = [new Edits(UNDO_LIST), new Edits()];
  own.putFile(ATTACHED_LAB, JSON.stringify(lab));
  own.putFile(TEST_KEY, testKey);
  await install(edits, listeners, { users, allowForwarding, extra: TEST_LOGIN });
  await keepLogname(edits, users[0]!, lab.loginUid);
  const isFirst = !existsSync(EARLIER);
  if (isFirst || edits.changed) await Promise.all(listeners.map(reload));
  const open = connectionsTo(listeners);
  // A repeated attach adds none: the connections that began since the first are recorded.
  const earlier = isFirst ? open : listedIn(EARLIER).filter((each) => open.includes(each));
  own.putFile(EARLIER, JSON.stringify(earlier));
  return { earlier };
}

export function endTest(): void {
  rmSync(TEST_KEY, { force: true });
}

/** Connections that began while attached go on asking for the wrapper, so they get a script that does what sshd would. */
async function writeStandIn(sshd: Listener, user: string, connections: string[]): Promise<void> {
  const forced = (await effectiveSettings(sshd, user)).get('forcecommand')?.[0] ?? 'none';
  const shell = 'export SHELL=/bin/bash';
  const plain = '[ -z "${SSH_ORIGINAL_COMMAND+set}" ] && exec bash -l\nexec bash -c "$SSH_ORIGINAL_COMMAND"';
  const path = WRAPPER.replace(PATHS.runtime, STAND_IN);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${shell}\n${forced === 'none' ? plain : `exec bash -c ${shellQuote(forced)}`}\n`);
  writeFileSync(LINGERING, JSON.stringify(connections));
  for (const each of [STAND_IN, dirname(path), path]) chmodSync(each, 0o755);
}

export async function undo(): Promise<Undone> {
  const [user = 'root'] = loginUsers();
  const edits = new Edits(UNDO_LIST);
  const wasReloaded = existsSync(EARLIER);
  edits.undo();
  // Where no sshd runs, the restored files serve the next one.
  const listeners = edits.changed || wasReloaded ? await findListeners(user).catch(() => []) : [];
  await Promise.all(listeners.map(reload));
  const [earlier, inherited] = [listedIn(EARLIER), listedIn(LINGERING)];
  const lingering = connectionsTo(listeners).filter((each) => inherited.includes(each) || !earlier.includes(each));
  if (lingering.length > 0) await writeStandIn(listeners[0]!, user, lingering);
  else rmSync(STAND_IN, { recursive: true, force: true });
  return { lingering: lingering.length };
}
