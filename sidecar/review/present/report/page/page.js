/* global AsciinemaPlayer, document, location, window */
// The report's script. Every piece of the page was rendered, and escaped, when the report was written.
(() => {
  const panel = document.getElementById('panel');
  const links = [...document.querySelectorAll('#sessions a')];
  /** The shown session's player, once its recording has been unpacked. */
  let loading = Promise.resolve();

  async function createPlayer(element) {
    const bytes = Uint8Array.from(atob(element.dataset.cast), (character) => character.charCodeAt(0));
    const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
    const options = { controls: true, fit: 'both', cursorMode: 'steady', keystrokeOverlay: false };
    const player = AsciinemaPlayer.create({ data }, element, options);
    await player.seek('100%');
    return player;
  }

  function mark(current, among) {
    for (const element of among) element.setAttribute('aria-current', element === current);
  }

  function show(link) {
    if (!link) return;
    mark(link, links);
    panel.replaceChildren(document.getElementById(`panel-${link.hash.slice(1)}`).content.cloneNode(true));
    const element = panel.querySelector('.player');
    const before = loading;
    loading = element ? createPlayer(element) : Promise.resolve();
    before.then((player) => player?.dispose());
  }

  const linkInAddress = () => links.find((link) => link.hash === location.hash);

  window.addEventListener('hashchange', () => show(linkInAddress() ?? links[0]));

  document.addEventListener('click', async ({ target }) => {
    if (target.closest('a') && !target.closest('#sessions')) document.getElementById('browser').scrollIntoView();
    const line = target.closest('[data-seek]');
    if (!line) return;
    mark(line, panel.querySelectorAll('[data-seek]'));
    const player = await loading;
    await player?.pause();
    await player?.seek(Number(line.dataset.seek));
  });

  document.getElementById('filter').addEventListener('input', ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const link of links) link.hidden = !link.textContent.toLowerCase().includes(wanted);
  });

  show(linkInAddress() ?? links[0]);
})();
