defaults:
  - fixed
  - _self_

_target_: rdv_torch.protocol.Robustness
questions: 300  # about how many genuine questions are altered in a fold, and as many forged
# each is applied to the questions, and not to the references
alterations: [dpi_150, dpi_600, blur, gamma_0.6, gamma_1.6, jpeg, two_level, pen_half, pen_double,
  pen_even, turn_10, turn_30, turn_90, turn_180, uneven_light, box, line, caption, label_and_date,
  stamp, shared_stamp, notebook, cheque_pattern]
