// The making of a refund, on the board and in the console. The server has the last word on what is left.
import { newKey } from './api.js';
import { ask, choice, field } from './controls.js';
import { h } from './dom.js';
import { amountField, reasonField, typedAmount } from './fields.js';
import { fromFen, toFen, yuan } from './format.js';
import { t } from './i18n.js';
import { optionsOf, ticketOf, unitsLeft } from './orders.js';

/** @typedef {import('./types.js').Order} Order */
/** @typedef {import('./types.js').Payment} Payment */

/**
 * Gives how much can still be refunded.
 * @param {Payment} payment
 */
export function fenLeft(payment) {
  const kept = payment.attempts.find((attempt) => attempt.kept);
  if (!kept) return 0;
  const made = payment.refunds.filter(({ outTradeNo, status }) => outTradeNo === kept.outTradeNo && status !== 'REPLACED');
  return made.reduce((fen, refund) => fen - toFen(refund.amount), toFen(payment.amount) - toFen(kept.refundedOutside ?? '0.00'));
}

/**
 * A count for each line, of which the form needs one above zero.
 * @param {Order} order
 */
function lineFields(order) {
  const element = h('fieldset.stack.scrolls', { oninput: check }, order.items.map((line) => {
    const left = unitsLeft(order, line);
    return field(`${line.name} ${optionsOf(line)}`, { name: `line${line.lineId}`, type: 'number', min: 0, max: left, placeholder: 0 },
      t('{0} each, {1} left', yuan(line.unitPrice), left));
  }));
  function check() {
    const inputs = [...element.elements];
    inputs[0].setCustomValidity(inputs.some(({ value }) => value > 0) ? '' : t('Say how many of a dish to refund.'));
  }
  check();
  return element;
}

/**
 * Asks for a refund by amount, or by an order's lines.
 * @param {import('./api.js').Api} api
 * @param {{payment: Payment, order?: Order, by?: 'amount'|'lines'}} subject By is the way that is offered first.
 * @param {() => unknown} onRefunded
 */
export function askRefund(api, { payment, order, by = 'amount' }, onRefunded) {
  // Every try from this dialog shares the key, so a lost answer cannot refund twice.
  const key = newKey();
  const ways = {
    amount: h('fieldset', amountField(t('Amount, up to {0}', yuan(fromFen(fenLeft(payment)))), { name: 'amount' })),
    ...(order && { lines: lineFields(order) }),
  };
  const show = (chosen) => Object.entries(ways).forEach(([way, fields]) => { fields.hidden = fields.disabled = way !== chosen; });
  const radio = (label, value) => choice(label, { type: 'radio', name: 'by', value, checked: value === by, onchange: () => show(value) });
  show(by);

  const title = order ? t('Refund order {0}', ticketOf(order)) : t('Refund');
  const fields = [order && h('div.row', radio(t('By amount'), 'amount'), radio(t('By dishes'), 'lines')), Object.values(ways), reasonField()];
  ask({ title, fields, action: t('Confirm and refund'), danger: true }, async (values) => {
    const what = values.has('amount') ? { amount: typedAmount(values.get('amount')) } : {
      lines: order.items.map(({ lineId }) => ({ lineId, quantity: Number(values.get(`line${lineId}`)) })).filter(({ quantity }) => quantity),
    };
    await api.send('POST', `/management/${order ? `orders/${order.id}` : `payments/${payment.id}`}/refunds`, { ...what, reason: values.get('reason') }, key);
    await onRefunded();
  });
}
