import { existsSync, rmSync, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../../sidecar/base/errors.js';
import type { Logger } from '../../sidecar/base/log.js';
import { isAbstract, PATHS, WRAPPER } from '../../sidecar/base/paths.js';
import { readTerms } from '../../sidecar/channel/policy/published.js';
import { announce } from '../../sidecar/channel/protocol/announce.js';
import type { Settings } from '../../sidecar/options/settings.js';
import { stopRequested } from '../../sidecar/record/supervisor/service.js';
import { nameLoginUid } from '../install/accounts.js';
import { Edits } from '../install/edits.js';
import { install } from '../install/install.js';
import { keywordsInTheWay } from '../install/sshd-files.js';
import { DEFAULT_SSHD } from '../install/sshd-settings.js';
import { deliverDenials, makeDenialsFolder } from './denials.js';
import { installKeys } from './keys.js';
import { poll } from './poll.js';
import { listProcesses } from './processes.js';
import { KALI_READY_FILE, wrapperIsExecutable, writeReadyFile } from './readiness.js';
import { Sshd } from './sshd.js';

const USER = 'kali';
const REFRESH_MS = 1000;
/** How long to wait for the wrappers at a stop. One whose command has no terminal may never exit by itself. */
const HANG_UP_LIMIT_MS = 1500;

/** Boots Kali, and keeps its sshd and its ready file in order until a signal. */
export async function runKali(settings: Settings, log: Logger): Promise<void> {
  if (isAbstract(settings.socket)) {
    throw new UsageError(
      'BAD_SETTING',
      `APTL_CAPTURE_SOCKET=${settings.socket}: only \`attach\` uses an abstract name, so give a path`,
    );
  }
  const stopping = new AbortController();
  void stopRequested().then(() => stopping.abort());
  rmSync(KALI_READY_FILE, { force: true });
  const socketFolder = dirname(settings.socket);
  const refreshLoginName = warnOnFailure(log, () => {
    const terms = readTerms(settings.socket);
    if (terms) nameLoginUid(new Edits(), USER, terms.loginUid);
  });
  if (existsSync(socketFolder)) watch(socketFolder, refreshLoginName).unref();
  refreshLoginName();
  warnOnFailure(log, makeDenialsFolder)();
  await installKeys(USER, log);
  const { sshd, wrapped } = await startSshd(settings, log);

  const readyAt = new Date();
  let sidecar = false;
  const refreshReadyFile = warnOnFailure(log, () =>
    writeReadyFile(readyAt, { sshd: sshd.answers, wrapper: wrapped && wrapperIsExecutable(), sidecar }),
  );
  refreshReadyFile();
  while (!stopping.signal.aborted) {
    // This is also how a sidecar that was left in the previous Kali's network learns that it can rejoin.
    sidecar = await announce(settings.socket);
    refreshLoginName();
    refreshReadyFile();
    if (sidecar) await deliverDenials(settings.socket).catch((error) => log.warn(messageOf(error)));
    await sleep(REFRESH_MS, undefined, { signal: stopping.signal }).catch(() => undefined);
  }
  rmSync(KALI_READY_FILE, { force: true });
  await sshd.stop();
  // The kernel kills what is left when this process exits. Waiting lets each session be sealed as a disconnect.
  await poll(() => listProcesses().every(({ name }) => name !== basename(WRAPPER)), HANG_UP_LIMIT_MS);
}

/** An entry script, or the agent before a restart, may have changed sshd's configuration since the image was built. */
async function startSshd(settings: Settings, log: Logger): Promise<{ sshd: Sshd; wrapped: boolean }> {
  const { allowForwarding, sshPort } = settings;
  const command = { ...DEFAULT_SSHD, args: sshdArguments(settings) };
  await install(new Edits(), [command], { users: [USER], allowForwarding }).catch((error) =>
    log.warn(messageOf(error)),
  );
  const sshd = await Sshd.start(sshPort, command, USER, log);
  const keywords = keywordsInTheWay(sshd.settings, allowForwarding);
  if (keywords.length > 0) log.error({ keywords }, "sshd's configuration lets sessions around the wrapper");
  return { sshd, wrapped: keywords.length === 0 };
}

function sshdArguments({ allowForwarding, socket }: Settings): string[] {
  return [
    ...(allowForwarding ? ['-o', 'DisableForwarding=no'] : []),
    ...(socket === PATHS.socket ? [] : ['-o', `SetEnv=${JSON.stringify(`APTL_CAPTURE_SOCKET=${socket}`)}`]),
  ];
}

/** The agent may fill the disk or remove a folder. That must not end this process, and every session with it. */
function warnOnFailure(log: Logger, step: () => void): () => void {
  let reported: string | undefined;
  return () => {
    try {
      step();
      reported = undefined;
    } catch (error) {
      if (reported !== messageOf(error)) log.warn((reported = messageOf(error)));
    }
  };
}
