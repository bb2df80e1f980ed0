// An order's card on the board.
import { serverNow } from '../kit/api.js';
import { ask, button } from '../kit/controls.js';
import { h } from '../kit/dom.js';
import { stopwatch, toFen, yuan } from '../kit/format.js';
import { t } from '../kit/i18n.js';
import { addressOf, fulfilments, optionsOf, refundMark, summaryOf, ticketOf, unitsLeft } from '../kit/orders.js';
import { askRefund } from '../kit/refunds.js';
import { printTicket } from './ticket.js';

/** @typedef {import('../kit/types.js').Order} Order */
/** @typedef {import('./book.js').Book} Book */
/** @typedef {import('../kit/session.js').Session} Session */

/** A card's clock turns red this near to being cancelled, or this long after being paid. */
const URGENT_WITHIN_MS = 2 * 60_000;
const LATE_AFTER_MS = 30 * 60_000;

/**
 * @param {Order} order
 * @returns {[step: string, label: string]}
 */
function nextStep({ status, fulfilment }) {
  if (status === 'PAID') return ['acceptance', t('Accept')];
  if (status === 'ACCEPTED') return ['readiness', t('Mark ready')];
  if (fulfilment === 'PICKUP') return ['completion', t('Collected')];
  return status === 'READY' ? ['delivery', t('Send out')] : ['completion', t('Delivered')];
}

/**
 * @param {Session} session
 * @param {Book} book
 * @param {Order} order
 * @param {string} earlierDay
 */
export function card(session, book, order, earlierDay) {
  const { paidAt, acceptBy, remindedAt, refundStatus, refundedAmount } = order.lifecycle;
  const [step, label] = nextStep(order);
  const element = h('article.card', { 'data-order': order.id, 'aria-label': ticketOf(order) },
    h('header',
      h('h3', ticketOf(order)),
      h(order.fulfilment === 'PICKUP' ? 'span.badge.info' : 'span.badge.plain', fulfilments[order.fulfilment]),
      h('time', { datetime: paidAt, 'data-accept-by': acceptBy })),
    earlierDay && h('p.notice.plain', t('Ticket of {0}', earlierDay)),
    remindedAt && h('p.notice.bad', t('The customer is asking')),
    h('ul', order.items.map((line) => dish(order, line))),
    order.note && h('p.notice.warn', order.note),
    toFen(refundedAmount) > 0 && h('p.notice.info', t('{0} refunded', yuan(refundedAmount))),
    refundStatus === 'PENDING' && h('p.notice.info', t('Refund under way')),
    refundStatus === 'FAILED' && h('p.notice.bad', t('Refund failed')),
    addressOf(order),
    h('div.row.spread', h('b', yuan(order.total)), acceptBy && h('small.deadline')),
    // The second tap of a double tap would land on the card that moves up into this one's place.
    button(label, (event) => event.detail > 1 || book.take(order, step), 'step'),
    h('footer',
      button(t('Print'), () => printTicket(book.shop, order), 'quiet'),
      refundButton(session, book, order),
      order.status !== 'DELIVERING' && turnDown(book, order)));
  runClocks(element);
  return element;
}

/**
 * Shows how many of a line are still to be made.
 * @param {Order} order
 * @param {import('../kit/types.js').Line} line
 */
function dish(order, line) {
  const left = unitsLeft(order, line);
  return h('li', h('b', `${left}×`), h('div', left ? line.name : h('s', line.name), h('small', optionsOf(line)), refundMark(order, line)));
}

/**
 * @param {Book} book
 * @param {Order} order
 */
function turnDown(book, order) {
  const [step, label, title] = order.status === 'PAID'
    ? ['rejection', t('Reject'), t('Reject order {0}?', ticketOf(order))]
    : ['cancellation', t('Cancel'), t('Cancel order {0}?', ticketOf(order))];
  const fields = [h('p', summaryOf(order)), h('p', t('The customer gets all their money back. This cannot be undone.'))];
  return button(label, () => ask({ title, fields, action: t('Confirm and refund'), danger: true }, () => book.take(order, step)), 'quiet');
}

/**
 * @param {Session} session
 * @param {Book} book
 * @param {Order} order
 */
function refundButton({ api, me }, book, order) {
  const { paymentId, refundedAmount } = order.lifecycle;
  return me.role !== 'STAFF' && toFen(order.total) > toFen(refundedAmount) && button(t('Refund…'), async () => {
    askRefund(api, { payment: await api.get(`/management/payments/${paymentId}`), order, by: 'lines' }, () => book.reread(order.id));
  }, 'quiet');
}

/**
 * Brings the waiting times inside an element up to date.
 * @param {HTMLElement} within
 */
export function runClocks(within) {
  for (const clock of within.querySelectorAll('time')) {
    const waited = serverNow() - Date.parse(clock.dateTime);
    const left = Date.parse(clock.dataset.acceptBy) - serverNow();
    clock.textContent = stopwatch(waited);
    clock.classList.toggle('late', left < URGENT_WITHIN_MS || waited > LATE_AFTER_MS);
    if (clock.dataset.acceptBy) clock.closest('.card').querySelector('.deadline').textContent = t('Accept within {0}', stopwatch(left));
  }
}
