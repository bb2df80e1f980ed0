// The orders that were cancelled after they were paid, until someone at this device has seen that.
import { button } from '../kit/controls.js';
import { fill, h, liveList } from '../kit/dom.js';
import { t } from '../kit/i18n.js';
import { byAge, cancelReasons, summaryOf, ticketOf } from '../kit/orders.js';
import { storedIds } from './tablet.js';

/** @typedef {import('../kit/types.js').Order} Order */

const DISMISSALS_KEPT = 1000;

export class Withdrawn {
  element = h('div.cancellations');

  /** @type {Map<string, Order>} */
  #waiting = new Map();
  #dismissed;
  #show;
  #clearAll = button(t('Clear all'), () => this.dismiss(...this.ids()), 'quiet');

  /**
   * @param {string} shopId
   * @param {(order: Order) => string} earlierDayOf
   */
  constructor(shopId, earlierDayOf) {
    this.#dismissed = storedIds(`tiffin.dismissed.${shopId}`);
    const signs = h('div.signs');
    const show = liveList(signs, ([order, earlierDay]) => this.#sign(order, earlierDay));
    this.#show = (orders) => show(orders.map((order) => [order, earlierDayOf(order)]));
    fill(this.element, signs, this.#clearAll);
  }

  ids() {
    return [...this.#waiting.keys()];
  }

  /**
   * @param {Order} order
   * @returns {boolean} Whether it is news that the order was withdrawn.
   */
  note(order) {
    const news = Boolean(order.ticket && order.lifecycle.cancelReason) && !this.#waiting.has(order.id) && !this.#dismissed.read().includes(order.id);
    if (news) this.#waiting.set(order.id, order);
    return news;
  }

  /** @param {...string} ids */
  dismiss(...ids) {
    this.#dismissed.write([...this.#dismissed.read(), ...ids].slice(-DISMISSALS_KEPT));
    for (const id of ids) this.#waiting.delete(id);
    this.draw();
  }

  draw() {
    this.#show([...this.#waiting.values()].sort(byAge));
    this.#clearAll.hidden = this.#waiting.size < 2;
  }

  /**
   * @param {Order} order
   * @param {string} earlierDay
   */
  #sign(order, earlierDay) {
    const headline = [t('Do not make {0}', ticketOf(order)), earlierDay && t('Ticket of {0}', earlierDay), cancelReasons[order.lifecycle.cancelReason]];
    return h('div.sign.withdrawn', { role: 'alert' },
      h('div', h('b', headline.filter(Boolean).join(' · ')), h('p', summaryOf(order))),
      button(t('Got it'), () => this.dismiss(order.id)));
  }
}
