"""The messages of an Lc0 file, built from a table of field numbers.

Generated `_pb2` code would tie netconv to one protobuf version and clash with the trainer's own.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

Message = Any

MAGIC = 0x1C0
SIGNATURE = b"\x0d\xc0\x01\x00\x00"  # the magic, as the first field of every net

# Entries are `number=name:type`. The type is Layer unless given, and `[]` repeats it. Enums are int32,
# or an unknown value would read as 0. Text is bytes, since nothing promises that it is UTF-8.
_FIELDS = {
    "Net": """1=magic:fixed32 2=license:bytes 3=min_version:Version 4=format:Format
        5=training_params:Training 10=weights:Weights 11=onnx_model:OnnxModel 1858=provenance:Provenance""",
    "Provenance": "1=entries:bytes[] 2=sha256:bytes",  # netconv's own: see provenance.py
    "Version": "1=major:uint32 2=minor:uint32 3=patch:uint32",
    "Training": """1=training_steps:uint32 2=learning_rate:float 3=mse_loss:float 4=policy_loss:float
        5=accuracy:float 6=lc0_params:bytes""",
    "Format": "1=weights_encoding:int32 2=network_format:NetworkFormat",
    "NetworkFormat": """1=input:int32 2=output:int32 3=network:int32 4=policy:int32 5=value:int32
        6=moves_left:int32 7=default_activation:int32 8=smolgen_activation:int32 9=ffn_activation:int32
        10=input_embedding:int32""",
    "OnnxModel": """1=model:bytes 2=data_type:int32 3=input_planes:bytes 4=output_value:bytes
        5=output_wdl:bytes 6=output_policy:bytes 7=output_mlh:bytes""",
    "Layer": "1=min_val:float 2=max_val:float 3=params:bytes 4=encoding:int32",
    "Conv": "1=weights 2=biases 3=bn_means 4=bn_stddivs 5=bn_gammas 6=bn_betas",
    "SE": "1=w1 2=b1 3=w2 4=b2",
    "Residual": "1=conv1:Conv 2=conv2:Conv 3=se:SE",
    "Smolgen": """1=compress 2=dense1_w 3=dense1_b 4=ln1_gammas 5=ln1_betas 6=dense2_w 7=dense2_b
        8=ln2_gammas 9=ln2_betas""",
    "MHA": """1=q_w 2=q_b 3=k_w 4=k_b 5=v_w 6=v_b 7=dense_w 8=dense_b 9=smolgen:Smolgen
        10=rpe_q 11=rpe_k 12=rpe_v""",
    "FFN": "1=dense1_w 2=dense1_b 3=dense2_w 4=dense2_b",
    "Encoder": "1=mha:MHA 2=ln1_gammas 3=ln1_betas 4=ffn:FFN 5=ln2_gammas 6=ln2_betas",
    "Weights": """1=input:Conv 2=residual:Residual[] 37=ip_emb_preproc_w 38=ip_emb_preproc_b
        25=ip_emb_w 26=ip_emb_b 39=ip_emb_ln_gammas 40=ip_emb_ln_betas 33=ip_mult_gate 34=ip_add_gate
        41=ip_emb_ffn:FFN 42=ip_emb_ffn_ln_gammas 43=ip_emb_ffn_ln_betas 27=encoder:Encoder[]
        28=headcount:uint32 35=smolgen_w 36=smolgen_b
        11=policy1:Conv 3=policy:Conv 4=ip_pol_w 5=ip_pol_b 17=ip2_pol_w 18=ip2_pol_b 19=ip3_pol_w
        20=ip3_pol_b 22=ip4_pol_w 21=pol_encoder:Encoder[] 24=pol_headcount:uint32
        45=policy_heads:PolicyHeads
        6=value:Conv 29=ip_val_w 30=ip_val_b 7=ip1_val_w 8=ip1_val_b 9=ip2_val_w 10=ip2_val_b
        44=value_heads:ValueHeads
        12=moves_left:Conv 31=ip_mov_w 32=ip_mov_b 13=ip1_mov_w 14=ip1_mov_b 15=ip2_mov_w 16=ip2_mov_b""",
    "PolicyHeads": """1=ip_pol_w 2=ip_pol_b 3=vanilla:PolicyHead 4=optimistic:PolicyHead 5=soft:PolicyHead
        6=opponent:PolicyHead 7=named:NamedPolicyHead[]""",
    "NamedPolicyHead": "1=key:bytes 2=head:PolicyHead",
    "PolicyHead": """1=ip_pol_w 2=ip_pol_b 3=ip2_pol_w 4=ip2_pol_b 5=ip3_pol_w 6=ip3_pol_b 7=ip4_pol_w
        8=pol_encoder:Encoder[] 9=pol_headcount:uint32 10=policy1:Conv 11=policy:Conv""",
    "ValueHeads": "1=winner:ValueHead 2=q:ValueHead 3=st:ValueHead 4=named:NamedValueHead[]",
    "NamedValueHead": "1=key:bytes 2=head:ValueHead",
    "ValueHead": """1=ip_val_w 2=ip_val_b 3=ip1_val_w 4=ip1_val_b 5=ip2_val_w 6=ip2_val_b 7=ip_val_err_w
        8=ip_val_err_b 9=ip_val_cat_w 10=ip_val_cat_b 11=value:Conv""",
}


def new_net() -> Message:
    return _net_class()()


@cache
def _net_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="netconv/lc0.proto", package="netconv", syntax="proto2")
    for message_name, entries in _FIELDS.items():
        message = file.message_type.add(name=message_name)
        for entry in entries.split():
            number, _, declaration = entry.partition("=")
            name, _, kind = declaration.partition(":")
            field = message.field.add(name=name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            kind = kind.removesuffix("[]") or "Layer"
            if kind in _FIELDS:
                field.type, field.type_name = field.TYPE_MESSAGE, f".netconv.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])["netconv.Net"]
