import { computed, signal } from '@preact/signals';
import { place } from '../place.js';
import { fold } from './fold.js';

export const query = computed(() => place.value.q ?? '');

export const foldedQuery = computed(() => fold(query.value));

/** Whether the query is empty, or in one of the texts. It is for views whose rows the query narrows. */
export function hasQuery(...texts: (string | undefined)[]): boolean {
  const wanted = foldedQuery.value;
  return wanted === '' || texts.some((text) => text !== undefined && fold(text).includes(wanted));
}

/** One text of a step, by its field in `StepData` (`command`, `host`, `output` or `effects`), or a flag's ref. */
export type TextName = string;

export type Match = {
  /** An index into `story.steps`. */
  step: number;
  name: TextName;
  /** Where it starts in the whole of that text, in UTF-16 units, as `slice` counts. */
  at: number;
};

/**
 * The match that the reader is at. It is a new object each time that the reader goes to one, even to the same one.
 * The story then brings its step into view and unfolds the text around `at`. `Marked` scrolls to the mark itself.
 */
export const currentMatch = signal<Match | undefined>(undefined);
