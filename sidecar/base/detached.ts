/** A copy that shares no memory with the text that it was cut from. V8's own slices keep all of that alive. */
export const detached = (text: string): string => (text.length < 13 ? text : ` ${text}`.slice(1));
