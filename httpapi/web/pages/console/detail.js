// One order or one payment, with its money and its timeline.
import { unlessMissing } from '../kit/api.js';
import { ask, button } from '../kit/controls.js';
import { h } from '../kit/dom.js';
import { reasonField } from '../kit/fields.js';
import { when } from '../kit/format.js';
import { t } from '../kit/i18n.js';
import { addressOf, bill, cancelReasons, fulfilments, orderBadge, ticketOf } from '../kit/orders.js';
import { askRefund, fenLeft } from '../kit/refunds.js';
import { moneyTables, paymentStatuses } from './money.js';
import { badge, heading, money, panel, shopName } from './parts.js';

const REDRAW_MS = 2000;

const events = {
  'order.placed': t('Order placed'),
  'order.payment_attached': t('Went to pay'),
  'order.paid': t('Sent to the kitchen'),
  'order.accepted': t('Accepted'),
  'order.ready': t('Ready'),
  'order.delivering': t('On the way'),
  'order.completed': t('Completed'),
  'order.reminded': t('The customer is asking'),
  'order.items_refunded': t('Dishes taken off'),
  'order.cancelling': t('Cancelling'),
  'order.refunding': t('Refunding'),
  'order.cancelled': t('Cancelled'),
  'payment.opened': t('Payment opened'),
  'payment.attempt_opened': t('Attempt started'),
  'payment.attempt_unknown': t('Outcome unknown'),
  'payment.attempt_refused': t('Attempt refused'),
  'payment.attempt_closed': t('Attempt closed'),
  'payment.surplus_received': t('Paid late or twice'),
  'payment.close_requested': t('Asked to close'),
  'payment.voided': t('Payment voided'),
  'payment.rechecked': t('Channel asked again'),
  'payment.case_dismissed': t('Case dismissed'),
  'payment.succeeded': t('Payment received'),
  'payment.closed': t('Payment closed'),
  'refund.requested': t('Refund requested'),
  'refund.sent': t('Refund sent'),
  'refund.failed': t('Refund failed'),
  'refund.succeeded': t('Refunded'),
  'refund.replaced': t('Refund replaced'),
  'refund.settled_outside': t('Settled outside'),
  'refund.made_outside': t('Refund made outside Tiffin'),
};

/** @param {{type: string, at: string, by?: string, detail?: string, amount?: string, cancelReason?: string}[]} entries */
function timeline(entries) {
  return panel(t('Timeline'), h('ol.timeline', entries.map(({ type, at, by, detail, amount, cancelReason }) => h('li', { 'data-of': type.split('.')[0] },
    h('b', events[type] ?? type, type.startsWith('refund.') && ` ${money(amount)}`),
    h('small', [when(at), by, detail, cancelReasons[cancelReason]].filter(Boolean).join(' · '))))));
}

/**
 * @param {import('./main.js').Context} context
 * @param {import('../kit/types.js').Payment} payment
 */
function recheckButton({ api, admin, redraw }, payment) {
  const title = t('Ask the channel again');
  return admin && button(title, () => ask({ title, fields: reasonField(), action: t('Confirm') }, async (values) => {
    await api.send('POST', `/management/payments/${payment.id}/recheck`, Object.fromEntries(values));
    await redraw();
  }));
}

/**
 * @param {import('./main.js').Context} context
 * @param {import('../kit/types.js').Payment} payment
 * @param {import('../kit/types.js').Order} [order]
 */
function refundButton({ api, redraw }, payment, order) {
  return fenLeft(payment) > 0 && button(t('Refund…'), () => askRefund(api, { payment, order }, redraw), 'primary');
}

/** @type {import('./main.js').View} */
export async function order(context) {
  const { api, path: [id] } = context;
  /** @type {import('../kit/types.js').Order} */
  const shown = await api.get(`/management/orders/${id}`);
  const { items } = await api.get(`/management/orders/${id}/timeline`);
  // An order names its payment a moment before that exists.
  const paid = shown.lifecycle.paymentId && await api.get(`/management/payments/${shown.lifecycle.paymentId}`).catch(unlessMissing);
  context.redrawIn(REDRAW_MS);
  return [
    heading([t('Order {0}', ticketOf(shown)), orderBadge(shown)], paid && [recheckButton(context, paid), refundButton(context, paid, shown)]),
    h('div.halves',
      h('div.stack',
        panel(`${shopName(context, shown.shopId)} · ${fulfilments[shown.fulfilment]}`,
          shown.lifecycle.cancelReason && h('p.notice.plain', cancelReasons[shown.lifecycle.cancelReason]),
          bill(shown), shown.note && h('p.notice.warn', shown.note), addressOf(shown), h('small', h('code', shown.id))),
        paid && moneyTables(paid)),
      timeline(items)),
  ];
}

/** @type {import('./main.js').View} */
export async function payment(context) {
  const { api, admin, path: [id] } = context;
  const [shown, { items }] = await Promise.all([api.get(`/management/payments/${id}`), api.get(`/management/payments/${id}/timeline`)]);
  context.redrawIn(REDRAW_MS);
  const row = (name, value) => h('div', h('dt', name), h('dd', value));
  return [
    heading([t('Payment'), badge(paymentStatuses, shown.status)], recheckButton(context, shown), admin && refundButton(context, shown)),
    h('div.halves',
      h('div.stack',
        panel(shown.subject,
          h('dl.bill', row(t('Amount'), money(shown.amount)), row(t('Refunded'), money(shown.refundedAmount))),
          h('small', t('Order or reference'), ' ', h('code', shown.businessRef))),
        moneyTables(shown)),
      timeline(items)),
  ];
}
