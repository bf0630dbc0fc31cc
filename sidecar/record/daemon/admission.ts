import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { iso } from '../../base/clock.js';
import type { SourceName } from '../../evidence/layout.js';
import type { Logger } from '../../base/log.js';
import { isAbstract } from '../../base/paths.js';
import { decide, type Decision, type Override } from '../../channel/policy/decision.js';
import type { DefaultMode } from '../../channel/policy/gate.js';
import {
  toStored,
  loadOverrides,
  saveOverrides,
  type Overrides,
  type StoredOverride,
} from '../../channel/policy/overrides.js';
import { publishedPath, runKey, type PublishedLab, type SessionTerms } from '../../channel/policy/published.js';
import type { Settings } from '../../options/settings.js';
import { replaceFile } from '../../base/replace-file.js';
import type { RecorderLink } from './recorder-link.js';

/** Applies the policy to runs, and keeps the overrides: stored, journalled, and published for the wrappers. */
export class Admission {
  private overrides: Overrides;
  private changes: Promise<unknown> = Promise.resolve();
  private readonly path: string;

  constructor(
    private readonly settings: Settings,
    readonly defaultMode: DefaultMode,
    readonly terms: SessionTerms,
    private readonly recorder: RecorderLink,
    log: Logger,
  ) {
    this.path = join(settings.state, 'overrides.json');
    this.overrides = loadOverrides(this.path, log);
  }

  decide(run: string, lacks: (source: SourceName) => boolean): Decision {
    return decide(this.settings.require.filter(lacks), this.defaultMode, this.overrides.get(run));
  }

  list(): StoredOverride[] {
    return toStored(this.inForce());
  }

  /** With no override, clears the run's. Changes apply one at a time, and only once they are stored. */
  change(run: string, override: Override | undefined): Promise<void> {
    const apply = async (): Promise<void> => {
      const overrides = this.inForce();
      if (override) overrides.set(run, override);
      else overrides.delete(run);
      await saveOverrides(this.path, overrides);
      this.overrides = overrides;
      const expiresAt = override?.expiresAtMs ? iso(override.expiresAtMs) : null;
      await this.recorder.ask('journal', { type: 'override', run, mode: override?.mode ?? null, expiresAt });
      await this.publish();
    };
    return (this.changes = this.changes.then(apply, apply));
  }

  async publish(): Promise<void> {
    if (isAbstract(this.settings.socket)) return;
    mkdirSync(dirname(this.settings.socket), { recursive: true, mode: 0o755 });
    const overrides = Object.fromEntries([...this.overrides].map(([run, override]) => [runKey(run), override]));
    const lab: PublishedLab = {
      ...this.terms,
      require: this.settings.require,
      defaultMode: this.defaultMode,
      overrides,
    };
    return replaceFile(publishedPath(this.settings.socket), `${JSON.stringify(lab)}\n`, 0o644, true);
  }

  private inForce(): Map<string, Override> {
    return new Map([...this.overrides].filter(([, override]) => override.isInForce));
  }
}
