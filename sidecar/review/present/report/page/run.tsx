import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RunData } from '../data/run.js';
import { Files } from './files/files.js';
import { KeyList } from './keys.js';
import { LinkNotice } from './link-notice.js';
import { Network } from './network/network.js';
import { arrival, place } from './place.js';
import { Playback } from './playback/playback.js';
import { coveredTop, hold, holdElement } from './position.js';
import { view } from './search/narrow.js';
import { Toolbar } from './search/toolbar.js';
import { Story } from './story/story.js';
import { Timeline } from './timeline/timeline.js';
import { Top } from './top/top.js';

const VIEWS = new Map(Object.entries({ steps: Story, files: Files, network: Network }));

/** Each view scrolls to what a link names in it. This does the rest. */
function useScroll(): void {
  const [arrived, name] = [arrival.value, view.value];
  const lastName = useRef(name);
  useLayoutEffect(() => {
    const [{ position }, { step, flag, file, peer }] = [arrived, place.peek()];
    const isScrolledIn = document.getElementById('view')!.getBoundingClientRect().top < coveredTop();
    if (position) {
      if (!position.step) hold(() => position.y);
    } else if (document.querySelector('#link-notice > *')) holdElement('view');
    else if (name !== lastName.current && isScrolledIn && !(step ?? flag ?? file ?? peer)) holdElement('view');
    lastName.current = name;
  }, [arrived, name]);
}

export function RunPage({ run }: { run: RunData }): JSX.Element {
  const View = VIEWS.get(view.value)!;
  const main = useRef<HTMLDivElement>(null);
  useScroll();
  return (
    <main>
      <button class="skip" onClick={() => (main.current!.focus({ preventScroll: true }), holdElement('view'))}>
        Skip to the {view.value}
      </button>
      <div class="run-title">
        <h1>{run.title}</h1>
        <KeyList />
      </div>
      <Top run={run} />
      <Timeline run={run} />
      <Toolbar run={run} />
      <div id="view" ref={main} tabIndex={-1}>
        <LinkNotice run={run} />
        <View run={run} />
      </div>
      <Playback run={run} />
    </main>
  );
}
