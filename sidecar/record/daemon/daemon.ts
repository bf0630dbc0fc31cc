import { clock, iso, within } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { createInterrupter } from '../../linux/interrupt.js';
import { Poller } from '../../linux/poller.js';
import { createLog, type Logger } from '../../base/log.js';
import { isAbstract } from '../../base/paths.js';
import { Override } from '../../channel/policy/decision.js';
import type { DefaultMode } from '../../channel/policy/gate.js';
import type { Settings } from '../../options/settings.js';
import { replaceFile } from '../../base/replace-file.js';
import { stopRequested } from '../supervisor/service.js';
import { EXIT_REJOIN, startHeartbeat } from '../supervisor/supervise.js';
import { serveAdmin, type AdminHandlers } from './admin.js';
import { Admission } from './admission.js';
import { Feed } from './feed.js';
import { watchForHang } from './hang.js';
import { healthOf, readyText, type Health } from './health.js';
import { NetworkWatch } from './network.js';
import { RecorderLink } from './recorder-link.js';
import { Server, type ServerParts } from './server.js';

const CHECK_EVERY_MS = 250;
const LIVE_CHECK_LIMIT_MS = 1200;
// The reasons to stop that the daemon finds by itself.
const REJOIN = 'a restart of Kali';
const HANG = "a hang of the recorder's thread";

function adminHandlers({ settings, recorder, feed, admission }: ServerParts, server: Server): AdminHandlers {
  const defaultMode = admission.defaultMode.mode;
  const modes = async () => ({ defaultMode, overrides: admission.list() });
  const change = (run: string, override?: Override) => admission.change(run, override).then(modes);
  return {
    async status() {
      const status = (await within(LIVE_CHECK_LIMIT_MS, recorder.ask('check'))) ?? recorder.stalledStatus;
      const { openSessions, refusals } = server;
      const health = healthOf(status, feed.overflowingSinceMs);
      return {
        health,
        gapTotals: status.gapTotals,
        sealed: status.sealed,
        openSessions,
        refusals,
        defaultMode,
        settings,
        terms: admission.terms,
      };
    },
    earlier: ({ connections }) => recorder.ask('addEarlierConnections', connections).then(() => null),
    modes,
    observe: ({ run, forMs }) => change(run, Override.observeUntil(clock.wallMs() + forMs)),
    enforce: ({ run }) => change(run, Override.enforce()),
    clear: ({ run }) => change(run),
    prune: ({ olderThanMs, dryRun }) => recorder.ask('prune', clock.wallMs() - olderThanMs, dryRun),
  };
}

/** Returns a function that brings the ready file up to date. */
function readyFileWriter(path: string, log: Logger): (health: Health) => Promise<void> {
  const readyAt = iso();
  let [written, writing] = ['', Promise.resolve()];
  return (health) => {
    const text = readyText(readyAt, health);
    if (text === written) return writing;
    written = text;
    const write = () => replaceFile(path, text, 0o644).catch((error) => log.warn(messageOf(error)));
    return (writing = writing.then(write));
  };
}

/** Runs the sidecar until it is told to stop, and returns its exit status. This thread never waits for the disk. */
export async function runDaemon(settings: Settings, defaultMode: DefaultMode): Promise<number> {
  const log = createLog('sidecar', settings.logLevel);
  const stopping = Promise.race([stopRequested(), startHeartbeat()]);
  const recorder = new RecorderLink(settings);
  const { loginUid } = await recorder.start();

  const poller = new Poller(createInterrupter());
  const feed = new Feed(recorder.stream, recorder, poller.guard);
  const health = (): Health => healthOf(recorder.status, feed.overflowingSinceMs);
  const admission = new Admission(
    settings,
    defaultMode,
    { loginUid, closeOnExit: settings.closeOnExit },
    recorder,
    log,
  );
  await admission.publish();

  let end!: (reason: string) => void;
  const ending = new Promise<string>((resolve) => (end = resolve));
  const rejoin = (): void => end(REJOIN);
  const network = new NetworkWatch(isAbstract(settings.socket), {
    changed: (cause) => recorder.tell('setKaliGone', cause),
    rejoin,
  });
  const parts: ServerParts = {
    ...{ settings, poller, feed, recorder, admission },
    announced: (claimed) => network.announced(claimed),
    lacks: (source) => health().sources[source].state !== 'ok',
  };
  const server = new Server(parts);
  recorder.tell('listening', clock.wallMs());
  recorder.onStatus = () => server.enforce();
  const writeReadyFile = readyFileWriter(settings.readyFile, log);
  await writeReadyFile(health());
  const admin = await serveAdmin(settings.adminSocket, adminHandlers(parts, server));
  const hasHung = watchForHang(recorder.threadId, CHECK_EVERY_MS);
  const checks = setInterval(() => {
    if (hasHung(recorder.stalled)) end(HANG);
    network.check();
    server.enforce();
    void writeReadyFile(health());
  }, CHECK_EVERY_MS);
  log.info({ status: health().status, require: settings.require, mode: defaultMode.mode }, 'listening');

  const reason = await Promise.race([stopping, ending, recorder.restartWanted]);
  log.info({ reason }, 'stopping');
  clearInterval(checks);
  admin.close();
  const since = iso();
  await server.close();
  // process.exit() would wait for the hung thread. The supervisor starts the next daemon, which seals what this one leaves.
  if (reason === HANG) process.kill(process.pid, 'SIGKILL');
  await recorder.ask('stop', reason, reason === REJOIN, since);
  return reason === REJOIN ? EXIT_REJOIN : 0;
}
