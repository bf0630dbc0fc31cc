import { addTo } from '../../../base/groups.js';
import { firstIndex } from '../../../base/sorted.js';
import { hasPieces } from '../../kinds/tool-call/attribution.js';
import type { Step } from '../../steps/step.js';
import type { Claim } from './claim.js';
import { claimedForms, recordedForms } from './commands.js';
import type { Comparer } from './compare.js';

const holds = (list: number[], index: number): boolean => list[firstIndex(list, (each) => each >= index)] === index;

/** Finds the steps that a claim may be of, as their indexes in order. Claims that are alike share one list. */
export class StepIndex {
  private readonly byForm = new Map<string, number[]>();
  private readonly forms: string[];
  private readonly bySession = new Map<string | undefined, number[]>();
  private readonly lists = new Map<string, number[]>();

  constructor(
    private readonly steps: Step[],
    private readonly comparer: Comparer,
  ) {
    steps.forEach((step, index) => {
      for (const form of recordedForms(step)) addTo(this.byForm, form, index);
      addTo(this.bySession, comparer.subject.find(step.session)?.session, index);
    });
    this.forms = [...this.byForm.keys()].sort();
  }

  /** Those in its session and of its kind, whatever their commands. */
  allowedBy(claim: Claim): number[] {
    const { sessionId, isOneShot } = claim;
    return this.listOf([sessionId, isOneShot], () =>
      (sessionId === undefined ? [...this.steps.keys()] : (this.bySession.get(sessionId) ?? [])).filter((index) =>
        this.comparer.mayBeOf(claim, this.steps[index]!),
      ),
    );
  }

  /** Those of them that have its command. */
  candidatesOf(claim: Claim): number[] {
    const { command, sessionId, isOneShot } = claim;
    return this.listOf([command, sessionId, isOneShot], () => {
      const [fewer, more] = [this.withCommand(claim), this.allowedBy(claim)].sort((a, b) => a.length - b.length);
      return fewer!.filter((index) => holds(more!, index));
    });
  }

  private withCommand(claim: Claim): number[] {
    return this.listOf([claim.command], () =>
      [...new Set(claimedForms(claim).flatMap((pieces) => this.withPieces(pieces)))].sort((a, b) => a - b),
    );
  }

  private withPieces(pieces: string[]): number[] {
    const { forms, byForm } = this;
    if (pieces.length === 1) return byForm.get(pieces[0]!) ?? [];
    const [start, end] = [pieces[0]!, `${pieces[0]}\uffff`].map((bound) => firstIndex(forms, (form) => form >= bound));
    return forms.slice(start, end).flatMap((form) => (hasPieces(form, pieces) ? byForm.get(form)! : []));
  }

  private listOf(parts: unknown[], make: () => number[]): number[] {
    const key = JSON.stringify(parts);
    return this.lists.get(key) ?? this.lists.set(key, make()).get(key)!;
  }
}
