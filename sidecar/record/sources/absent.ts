import type { SourceName } from '../../evidence/layout.js';
import type { Recording } from '../store/recording.js';
import type { Source, SourceContext } from './source.js';
import { SourceState, type Cause } from './state.js';

/** Stands for a source that must not run here. Every session gets a gap that says why. */
export class AbsentSource implements Source {
  readonly states: SourceState[];
  private readonly state: SourceState;

  constructor(name: SourceName, cause: Cause, context: SourceContext) {
    this.state = new SourceState(name, { domain: 'wall', clock: 'CLOCK_REALTIME', resolutionUs: 1 }, context);
    this.states = [this.state];
    this.state.fail(cause);
  }

  attach(recording: Recording): void {
    this.state.attached.add(recording);
  }

  detach(recording: Recording): void {
    this.state.detach(recording);
  }
}
