// The kitchen board: one shop's orders, in a column for each status.
import { brand, finder } from '../kit/controls.js';
import { fill, h, liveList } from '../kit/dom.js';
import { follow } from '../kit/feed.js';
import { t } from '../kit/i18n.js';
import { KITCHEN_STATUSES, orderStatuses } from '../kit/orders.js';
import { signedIn, signOutButton } from '../kit/session.js';
import { Book } from './book.js';
import { card, runClocks } from './card.js';
import { settingsButton, shopSwitch, soldOutButton, whyClosed } from './switches.js';
import { chime, ring, stayAwake, watchSound } from './tablet.js';

const SHOP = 'tiffin.shop';
/** In seconds. The feed can be open and yet say nothing, so the board rereads even then. */
const REREAD_EVERY = { live: 15, otherwise: 3 };
const RING_EVERY = 3;
const RECHECK_REFUNDS_EVERY = 2;

const session = await signedIn(t('Kitchen board'));
const wanted = new URLSearchParams(location.search).get('shop') ?? localStorage.getItem(SHOP);
const chosen = session.shops.length === 1 ? session.shops[0] : session.shops.find(({ id }) => id === wanted);
if (chosen) showBoard(chosen);
else showShops();

function showShops() {
  const links = session.shops.map(({ id, name }) => h('a.button', { href: `?shop=${id}` }, name));
  fill(document.body, h('main.solo',
    h('section.panel.stack', brand(t('Choose a shop')),
      finder(links),
      links.length ? h('div.stack.scrolls', links) : h('p.empty', t('This account has no shop yet.'))),
    signOutButton(session.api)));
}

/**
 * @param {Book} book
 * @param {string} status
 */
function column(book, status) {
  const [count, cards] = [h('span.count'), h('div.cards')];
  const show = liveList(cards, ([order, earlierDay]) => card(session, book, order, earlierDay));
  return {
    element: h('section.column', { 'data-status': status }, h('h2', status === 'PAID' ? t('New') : orderStatuses[status], count), cards),
    draw() {
      const orders = book.inStatus(status);
      fill(count, orders.length);
      show(orders.map((order) => [order, book.earlierDayOf(order)]));
    },
  };
}

/** @param {import('../kit/types.js').Shop} shop */
function showBoard(shop) {
  const { api } = session;
  const book = new Book(api, shop, { onChange: draw, onNews: chime });
  const columns = KITCHEN_STATUSES.map((status) => column(book, status));
  const board = h('main.board', columns.map(({ element }) => element));
  const [link, open, closed] = [h('span.link', { role: 'status' }), shopSwitch(api, book), h('p.sign.closed')];
  const offline = h('p.sign.offline', { role: 'alert' }, t('Offline. New orders cannot be shown. Reconnecting…'));
  const muted = h('button.sign.muted', t('Sound is off. Tap here to hear new orders.'));
  let [live, waiting, seconds] = [false, 0, 0];

  function draw() {
    for (const each of columns) each.draw();
    book.withdrawn.draw();
    offline.hidden = book.reachable;
    link.dataset.state = !book.reachable ? 'offline' : live ? 'live' : 'slow';
    fill(link, { offline: t('Offline'), live: t('Live'), slow: t('Checking every few seconds') }[link.dataset.state]);
    open.setAttribute('aria-checked', book.shop.open);
    fill(closed, whyClosed(book.shop)).hidden = book.shop.takingOrders;

    const before = waiting;
    waiting = book.inStatus('PAID').length;
    if (waiting > before) ring();
    document.title = `${waiting ? `(${waiting}) ` : ''}${book.shop.name} · ${t('Kitchen board')}`;
  }

  localStorage.setItem(SHOP, shop.id);
  fill(document.body,
    h('header.bar', brand(shop.name), link, open, soldOutButton(api, shop), settingsButton(session, shop)),
    offline, muted, closed, book.withdrawn.element, board).classList.add('kitchen');
  draw();
  watchSound((audible) => { muted.hidden = audible; });
  stayAwake();

  book.reread();
  follow(api, `/management/shops/${shop.id}/feed`, {
    onChange: (id) => book.reread(id),
    onLive(isLive) {
      live = isLive;
      if (!live) book.reread();
    },
  });
  document.addEventListener('visibilitychange', () => book.reread());
  setInterval(() => {
    seconds++;
    runClocks(board);
    board.classList.toggle('flash', seconds % 2 === 1);
    if (waiting && seconds % RING_EVERY === 0) ring();
    // The end of a refund has no event in the shop's feed.
    if (seconds % RECHECK_REFUNDS_EVERY === 0) for (const { id } of book.refunding()) book.reread(id);
    if (seconds % (live && book.reachable ? REREAD_EVERY.live : REREAD_EVERY.otherwise) === 0) book.reread();
  }, 1000);
}
